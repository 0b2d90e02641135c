# The studio's half that Hookonce does: from a job's webhook to an email with a link that plays.
url: ${HOOKS_URL} # Where Sume, the studio and its customers reach this server.
listen: ${LISTEN:-:8080}
admin: /hookonce
app_tokens: ["${APP_TOKEN}"]

sources:
  sume:
    provider: sume
    secrets: ["${SUME_COM_WEBHOOK_SIGNING_SECRET}"]
    reconcile: {api_key: "${SUME_API_KEY}"} # For a webhook that is lost.

x-mail: &mail
  smtp: ${SMTP_URL}
  from: Studio <studio@example.com>

flows:
  deliver:
    events: [job.completed]
    steps:
      - name: files
        save:
          to: ./media
          link: 7d
          allow_private: ${FAKE_SUME:-false} # The fake's files are on loopback.
      - name: order
        context: {within: 1h}
      - name: tell
        email:
          <<: *mail
          to: "{{ .Steps.order.email }}"
          subject: Your video is ready
          text: |
            Here is "{{ .Steps.order.prompt }}". The link lasts for a week.
            {{ link "video" }}
            After that, find it at ${STUDIO_URL}/orders/{{ .Labels.order }}

  failed:
    events: [job.failed, job.canceled]
    steps:
      - name: resubmit # The order's page goes on waiting while this step runs.
        if: '{{ index .Body "error" "retryable" }}'
        forward: {url: "${STUDIO_URL}/resubmit", input: envelope, secret: "${FORWARD_SECRET}"}
      - name: order
        context: {within: 1h}
      - name: tell
        if: '{{ not (index .Steps "resubmit" "resubmitted") }}'
        email:
          <<: *mail
          to: "{{ .Steps.order.email }}"
          subject: Your video could not be made
          text: We could not make "{{ .Steps.order.prompt }}". Please try other words.

  # The customer and the staff have a flow each, so that a refused address stops only its own email.
  apologize:
    source: hookonce
    events: [job.overdue, job.stuck]
    steps:
      - name: tell
        # There may be no customer, or it may be the customer's email that is stuck.
        if: '{{ and (index .Body "context" "email") (ne (index .Body "step") "tell") }}'
        email:
          <<: *mail
          to: "{{ .Body.context.email }}"
          subject: Your video is late
          text: |
            We are sorry, and are looking into "{{ .Body.context.prompt }}".
            ${STUDIO_URL}/orders/{{ .Body.id }}

  alert:
    source: hookonce
    events: [job.overdue, job.stuck]
    steps:
      - name: tell
        email:
          <<: *mail
          to: staff@example.com
          subject: "An order needs you: {{ .Type }}"
          text: "{{ .Body.message }}"
