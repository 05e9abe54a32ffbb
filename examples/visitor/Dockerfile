# doi-visit with Chromium. Built by compose.yaml, from the top of the repository.
FROM python:3.11-bookworm
RUN apt-get update \
    && apt-get install -y --no-install-recommends chromium \
    && rm -rf /var/lib/apt/lists/*
COPY . /src
RUN pip install --no-cache-dir '/src[visitor]' && useradd --create-home visitor
USER visitor
ENTRYPOINT ["doi-visit"]
