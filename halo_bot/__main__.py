from halo_bot.cli import main

main()
