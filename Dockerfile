FROM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags '-s -w' -o /hookonce ./cmd/hookonce

# Hookonce itself needs only CA certificates. The shell and zone files are for exec steps.
FROM alpine:3
RUN apk add --no-cache tzdata
RUN adduser -D -H -u 10001 hookonce && install -d -o hookonce -g hookonce /data
COPY --from=build /hookonce /usr/local/bin/hookonce
USER 10001
WORKDIR /data
VOLUME /data
# With this, it listens on PORT where that is set, stops within Docker's 10 seconds,
# and makes a new store only where db or HOOKONCE_DB says so.
ENV HOOKONCE_CONTAINER=true
EXPOSE 8080
ENTRYPOINT ["hookonce"]
CMD ["serve"]
