# Untested: no image has been built from this file.
# From the top of a clone: docker build -f docs/deploy/Dockerfile -t toolyard .
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go build -trimpath -ldflags=-s -o /toolyard .

# Stdio servers run in this image, so add what they need, such as Node or uv.
FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates curl git tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home toolyard \
    && install -d -o toolyard -m 700 /data
COPY --from=build /toolyard /usr/local/bin/toolyard
USER 10001
ENV TOOLYARD_DATA=/data TOOLYARD_LISTEN=0.0.0.0:7420 TOOLYARD_LOG_FORMAT=json
VOLUME /data
EXPOSE 7420
HEALTHCHECK CMD ["curl", "--fail", "--silent", "http://127.0.0.1:7420/readyz"]
# tini reaps the processes that servers leave behind.
ENTRYPOINT ["tini", "--", "toolyard"]
CMD ["serve"]
