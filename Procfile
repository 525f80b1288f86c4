web: exec python -m halo_bot serve --host 0.0.0.0
worker: exec python -m halo_bot serve --no-http
