# Build from the root of the repository: docker build -f deploy/Dockerfile -t postern .
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN make build VERSION="$VERSION"

FROM debian:bookworm-slim
# git, curl and jq are for councils and pipeline scripts; tini collects the processes that agents orphan.
# bubblewrap works only in a container that allows it; see docs/security.md.
# /etc/localtime is a link, so the host's zone, mounted there, would replace the zone that it leads to.
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl git jq tini tzdata \
    && rm -rf /var/lib/apt/lists/* /etc/localtime \
    && useradd --uid 1000 --create-home postern \
    && install -d -o postern -g postern -m 700 /home/postern/.postern
COPY --from=build /src/bin/postern /usr/local/bin/
USER postern
ENV HOME=/home/postern POSTERN_LISTEN=0.0.0.0:8750
WORKDIR /home/postern
EXPOSE 8750
HEALTHCHECK CMD ["postern", "status"]
ENTRYPOINT ["tini", "--", "postern"]
CMD ["run"]
