FROM python:3.11-slim

WORKDIR /app
COPY requirements.txt ./
RUN pip install --no-cache-dir --requirement requirements.txt
COPY pyproject.toml README.md LICENSE ./
COPY halo_bot halo_bot
RUN pip install --no-cache-dir --no-deps . \
    && useradd --uid 10001 --create-home halo \
    && install --directory --owner halo --mode 700 /data

USER halo
ENV HALO_HOME=/data
VOLUME /data
EXPOSE 8765
CMD ["halo", "serve", "--host", "0.0.0.0"]
