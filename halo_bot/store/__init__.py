"""The database, which is the bot's only memory. Each query takes the transaction it runs in."""
