# This stage builds from source. A release replaces it with the binary that is already built: see packaging/image.
FROM docker.io/library/golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags '-s -w' -o /hookonce ./cmd/hookonce
RUN packaging/image-files "$(go env GOARCH)" /hookonce /image

FROM scratch
LABEL org.opencontainers.image.source=https://github.com/hookonce/hookonce
COPY --from=build /image/root/ /
COPY --from=build --chown=10001:10001 /image/data/ /data/
USER 10001
WORKDIR /data
VOLUME /data
# With this, it listens on PORT where that is set, stops within Docker's 10 seconds,
# and makes a new store only where db or HOOKONCE_DB says so.
ENV HOOKONCE_CONTAINER=true
ENV PATH=/usr/local/bin:/usr/bin:/bin
EXPOSE 8080
ENTRYPOINT ["hookonce"]
CMD ["serve"]
