# For one container with a volume at /data, on a host that offers one port.
db: /data/hookonce.db
admin: /hookonce
grace: 20s # The platform waits for 30.
retention: 30d # With keep below, this stops the volume from filling up.

flows:
  deliver:
    events: [job.completed]
    steps:
      - name: files
        save: {to: /data/artifacts, link: 7d, keep: 14d}
