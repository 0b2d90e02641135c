# Generated from package api. Do not edit: run "go generate ./api".
openapi: 3.1.0
info:
  title: Hookonce API
  version: "1"
  description: >-
    On the admin listener, or under admin's path on the public one. Its JSON is that of the commands' --json. Later
    releases may add fields and codes, so ignore those that you do not know. A parameter or a field that is unknown,
    or that selects and is empty, is refused. Percent-encode keys and ids in a path. Where a source may be left open,
    write - in its place.
servers:
- url: /api/v1
paths:
  /activity:
    get:
      operationId: activity
      description: Activity returns recent traffic over time, and what else the console's overview shows.
      security:
      - token: []
      - operator_token: []
      - read_only_token: []
      parameters:
      - name: width
        in: query
        required: true
        description: Width is that of a bucket, in whole minutes.
        schema:
          $ref: "#/components/schemas/Duration"
      - name: buckets
        in: query
        required: true
        description: Buckets is how many widths to go back, from 1 to 1,000.
        schema:
          type: integer
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Activity"
        default:
          $ref: "#/components/responses/Failure"
  /audit:
    get:
      operationId: audit
      description: Audit lists who has changed what, newest first.
      security:
      - token: []
      - operator_token: []
      - read_only_token: []
      parameters:
      - name: since
        in: query
        description: Since selects the entries of that time or later.
        schema:
          $ref: "#/components/schemas/When"
      - name: cursor
        in: query
        description: Cursor is the next cursor of the page before, and is empty for the first page.
        schema:
          type: string
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/AuditPage"
        default:
          $ref: "#/components/responses/Failure"
  /backlog:
    get:
      operationId: backlog
      description: Backlog is the part of the status that takes no longer to read as finished work grows.
      security:
      - token: []
      - operator_token: []
      - read_only_token: []
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Backlog"
        default:
          $ref: "#/components/responses/Failure"
  /backup:
    post:
      operationId: backup
      description: Backup writes a consistent copy of the store to an SQLite file, which opens paused. For a store in PostgreSQL, the program that has the store must import package store/sqlite.
      security:
      - token: []
      - operator_token: []
      responses:
        "200":
          description: The file.
          content:
            application/octet-stream:
              schema:
                type: string
                format: binary
        "206":
          description: The range that was asked for.
          content:
            application/octet-stream:
              schema:
                type: string
                format: binary
        default:
          $ref: "#/components/responses/Failure"
  /changes:
    post:
      operationId: countChange
      description: CountChange lists the runs of a retry, replay or skip in the store, and changes none until it is confirmed.
      security:
      - token: []
      - operator_token: []
      parameters:
      - name: Idempotency-Key
        in: header
        description: A random text. The same request with the same text is not done again, so it is safe to repeat.
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/CountRequest"
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
        default:
          $ref: "#/components/responses/Failure"
  /changes/{id}:
    delete:
      operationId: abandonChange
      description: AbandonChange forgets a change that will not be confirmed.
      security:
      - token: []
      - operator_token: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      - name: Idempotency-Key
        in: header
        description: A random text. The same request with the same text is not done again, so it is safe to repeat.
        schema:
          type: string
      responses:
        "204":
          description: It is done.
        default:
          $ref: "#/components/responses/Failure"
    get:
      operationId: change
      description: Change says how far a change has got. One that has finished then counts as reported.
      security:
      - token: []
      - operator_token: []
      - read_only_token: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
        default:
          $ref: "#/components/responses/Failure"
  /changes/{id}/confirm:
    post:
      operationId: confirmChange
      description: ConfirmChange makes a change that has been counted. However often it is called, only the counted runs are changed, each once. If the caller leaves, the running nodes finish the change.
      security:
      - token: []
      - operator_token: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ConfirmRequest"
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
        default:
          $ref: "#/components/responses/Failure"
  /cluster:
    get:
      operationId: cluster
      description: Cluster describes the running nodes, and the sources and flows that they have published.
      security:
      - token: []
      - operator_token: []
      - read_only_token: []
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Cluster"
        default:
          $ref: "#/components/responses/Failure"
  /erase:
    post:
      operationId: erase
      description: Erase removes what events and their expectations hold, and keeps their keys.
      security:
      - token: []
      - operator_token: []
      parameters:
      - name: Idempotency-Key
        in: header
        description: A random text. The same request with the same text is not done again, so it is safe to repeat.
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/EraseRequest"
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/EraseReport"
            application/x-ndjson:
              schema:
                properties:
                  answer:
                    $ref: "#/components/schemas/EraseReport"
                  done:
                    type: boolean
                  error:
                    $ref: "#/components/schemas/Error"
                type: object
                description: With this Accept, each line has the answer so far. The last is done, and has an error if the operation failed.
        default:
          $ref: "#/components/responses/Failure"
  /events:
    get:
      operationId: events
      description: Events lists events, newest first.
      security:
      - token: []
      - operator_token: []
      - read_only_token: []
      parameters:
      - name: key
        in: query
        description: Keys holds providers' ids, or keys as Hookonce printed them. Each must exist, and in one source only, unless the source is given.
        schema:
          items:
            type: string
          type: array
      - name: event
        in: query
        description: Events is like keys, for events that are written source/key.
        schema:
          items:
            type: string
          type: array
      - name: search
        in: query
        description: Search is a key, a job's id, the value of a label, or a label's name=value.
        schema:
          type: string
      - name: source
        in: query
        schema:
          type: string
      - name: type
        in: query
        schema:
          type: string
      - name: label
        in: query
        description: Labels holds labels by name. In a query, each is written name=value.
        schema:
          items:
            type: string
          type: array
      - name: label_value
        in: query
        description: LabelValues holds the values of labels of any name.
        schema:
          items:
            type: string
          type: array
      - name: match
        in: query
        description: Match holds values in the body by path, as a flow's match does. In a query, each is written path=value. It reads the body of each event that the rest of the filter selects.
        schema:
          items:
            type: string
          type: array
      - name: since
        in: query
        description: Since selects the events that were received at that time or later.
        schema:
          $ref: "#/components/schemas/When"
      - name: until
        in: query
        description: Until selects the events that were received before that time.
        schema:
          $ref: "#/components/schemas/When"
      - name: flow
        in: query
        description: Flow selects the events with a run of that flow. State, step, error and problem must hold for that same run.
        schema:
          type: string
      - name: state
        in: query
        description: State is that of a run. In a list of expectations it is open or overdue.
        schema:
          $ref: "#/components/schemas/State"
      - name: step
        in: query
        description: Step is the one that a run is at. A run that is done is at no step, unless the state asks for such runs.
        schema:
          type: string
      - name: error
        in: query
        description: Error is a part of a run's last error.
        schema:
          type: string
      - name: problem
        in: query
        description: Problem is the id of a problem.
        schema:
          type: string
      - name: has_run
        in: query
        description: HasRun keeps a replay from taking the events that its flow has never run for.
        schema:
          type: boolean
      - name: limit
        in: query
        description: "Limit is the size of a list's page: at most 250 events or 100 expectations, which 0 stands for. In a change it is the most runs, and in an erasure the most events: the newest are taken, and 0 is all."
        schema:
          type: integer
          default: 50
      - name: cursor
        in: query
        description: Cursor is the next cursor of the page before, and is empty for the first page.
        schema:
          type: string
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/EventPage"
        default:
          $ref: "#/components/responses/Failure"
    post:
      operationId: publish
      description: Publish accepts one of the application's own events. A key that is known starts no work.
      security:
      - token: []
      - operator_token: []
      - app_token: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/PublishRequest"
      responses:
        "200":
          description: It was there already.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Published"
        "201":
          description: It is new.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Published"
        default:
          $ref: "#/components/responses/Failure"
  /events/{source}/{key}:
    get:
      operationId: event
      description: Event returns one event with its attempts and outputs, and can wait for its runs to end.
      security:
      - token: []
      - operator_token: []
      - read_only_token: []
      - app_token: []
      parameters:
      - name: source
        in: path
        required: true
        description: Source may be left open if only one source has the key.
        schema:
          type: string
      - name: key
        in: path
        required: true
        description: Key is the event's key, or the provider's id of the expected job that the event has met.
        schema:
          type: string
      - name: wait
        in: query
        description: Wait, of up to 5 minutes, delays the answer until the event exists and none of its runs is waiting or running. When the time is up, or the server stops, the answer is the event as it is, or that it is not found.
        schema:
          $ref: "#/components/schemas/Duration"
      - name: flow
        in: query
        description: Flow names the only run to wait for.
        schema:
          type: string
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/EventDetail"
        default:
          $ref: "#/components/responses/Failure"
  /events/{source}/{key}/body:
    get:
      operationId: body
      description: Body returns an event's body, byte for byte.
      security:
      - token: []
      - operator_token: []
      - read_only_token: []
      - app_token: []
      parameters:
      - name: source
        in: path
        required: true
        description: Source may be left open if only one source has the key.
        schema:
          type: string
      - name: key
        in: path
        required: true
        schema:
          type: string
      - name: conflict
        in: query
        description: Conflict asks instead for the body of the event's conflict of this type.
        schema:
          type: string
      responses:
        "200":
          description: The body.
          content:
            text/plain:
              schema:
                type: string
        default:
          $ref: "#/components/responses/Failure"
  /events/{source}/{key}/file:
    get:
      operationId: openFile
      description: OpenFile opens one of an event's saved files. The caller closes it.
      security:
      - token: []
      - operator_token: []
      - read_only_token: []
      parameters:
      - name: source
        in: path
        required: true
        description: Source may be left open if only one source has the key.
        schema:
          type: string
      - name: key
        in: path
        required: true
        schema:
          type: string
      - name: location
        in: query
        required: true
        description: Location is that of the file, as the event lists it.
        schema:
          type: string
      responses:
        "200":
          description: The file.
          content:
            application/octet-stream:
              schema:
                type: string
                format: binary
        "206":
          description: The range that was asked for.
          content:
            application/octet-stream:
              schema:
                type: string
                format: binary
        default:
          $ref: "#/components/responses/Failure"
  /events/{source}/{key}/input:
    get:
      operationId: input
      description: Input returns an event as its steps get it. It refuses one that has no body.
      security:
      - token: []
      - operator_token: []
      - read_only_token: []
      parameters:
      - name: source
        in: path
        required: true
        description: Source may be left open if only one source has the key.
        schema:
          type: string
      - name: key
        in: path
        required: true
        schema:
          type: string
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Input"
        default:
          $ref: "#/components/responses/Failure"
  /events/{source}/{key}/story:
    get:
      operationId: story
      description: Story returns all that has happened to an event, and what decides how it goes on.
      security:
      - token: []
      - operator_token: []
      - read_only_token: []
      parameters:
      - name: source
        in: path
        required: true
        description: Source may be left open if only one source has the key.
        schema:
          type: string
      - name: key
        in: path
        required: true
        schema:
          type: string
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Story"
        default:
          $ref: "#/components/responses/Failure"
  /expectations:
    get:
      operationId: expectations
      description: Expectations lists the expectations that are open or overdue, newest first. It takes the filters search, source, state and labels, and refuses the others.
      security:
      - token: []
      - operator_token: []
      - read_only_token: []
      parameters:
      - name: search
        in: query
        description: Search is a key, a job's id, the value of a label, or a label's name=value.
        schema:
          type: string
      - name: source
        in: query
        schema:
          type: string
      - name: label
        in: query
        description: Labels holds labels by name. In a query, each is written name=value.
        schema:
          items:
            type: string
          type: array
      - name: state
        in: query
        description: State is that of a run. In a list of expectations it is open or overdue.
        schema:
          type: string
          enum:
          - open
          - overdue
      - name: limit
        in: query
        description: "Limit is the size of a list's page: at most 250 events or 100 expectations, which 0 stands for. In a change it is the most runs, and in an erasure the most events: the newest are taken, and 0 is all."
        schema:
          type: integer
      - name: cursor
        in: query
        description: Cursor is the next cursor of the page before, and is empty for the first page.
        schema:
          type: string
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ExpectationPage"
        default:
          $ref: "#/components/responses/Failure"
  /expectations/{source}/{id}:
    delete:
      operationId: withdraw
      description: Withdraw removes the expectation of a job.
      security:
      - token: []
      - operator_token: []
      - app_token: []
      parameters:
      - name: source
        in: path
        required: true
        description: Source may be left open in a request, if only one source is possible.
        schema:
          type: string
      - name: id
        in: path
        required: true
        schema:
          type: string
      - name: Idempotency-Key
        in: header
        description: A random text. The same request with the same text is not done again, so it is safe to repeat.
        schema:
          type: string
      responses:
        "204":
          description: It is done.
        default:
          $ref: "#/components/responses/Failure"
    get:
      operationId: expectation
      description: Expectation returns the expectation of a job with its progress, and can wait for that to be final.
      security:
      - token: []
      - operator_token: []
      - read_only_token: []
      - app_token: []
      parameters:
      - name: source
        in: path
        required: true
        description: Source may be left open in a request, if only one source is possible.
        schema:
          type: string
      - name: id
        in: path
        required: true
        schema:
          type: string
      - name: wait
        in: query
        description: Wait, of up to 5 minutes, delays the answer until the progress is final. When the time is up, or the server stops, the answer is the progress as it is.
        schema:
          $ref: "#/components/schemas/Duration"
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Expected"
        default:
          $ref: "#/components/responses/Failure"
    put:
      operationId: expect
      description: Expect records that a job is submitted. The same request again changes nothing, not even the deadline.
      security:
      - token: []
      - operator_token: []
      - app_token: []
      parameters:
      - name: source
        in: path
        required: true
        description: Source may be left open if there is only one.
        schema:
          type: string
      - name: id
        in: path
        required: true
        description: ID is the provider's id of the job, or the application's own.
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ExpectRequest"
      responses:
        "200":
          description: It was there already.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Expected"
        "201":
          description: It is new.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Expected"
        default:
          $ref: "#/components/responses/Failure"
  /expectations/{source}/{id}/again:
    post:
      operationId: again
      description: Again opens an expectation for another try, with a new webhook URL and idempotency key. A repeat gets the same answer, and any other key than the latest try's is a conflict.
      security:
      - token: []
      - operator_token: []
      - app_token: []
      parameters:
      - name: source
        in: path
        required: true
        description: Source may be left open in a request, if only one source is possible.
        schema:
          type: string
      - name: id
        in: path
        required: true
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/AgainRequest"
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Expected"
        default:
          $ref: "#/components/responses/Failure"
  /generated-token:
    get:
      operationId: generatedToken
      description: GeneratedToken returns the admin token, if the servers were given none.
      security:
      - token: []
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/GeneratedToken"
        default:
          $ref: "#/components/responses/Failure"
  /import:
    post:
      operationId: import
      description: Import accepts keys that another receiver has handled, with no body and no work.
      security:
      - token: []
      - operator_token: []
      parameters:
      - name: Idempotency-Key
        in: header
        description: A random text. The same request with the same text is not done again, so it is safe to repeat.
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ImportRequest"
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Imported"
        default:
          $ref: "#/components/responses/Failure"
  /incidents:
    get:
      operationId: incidents
      description: Incidents counts one kind of trouble since a time.
      security:
      - token: []
      - operator_token: []
      - read_only_token: []
      parameters:
      - name: kind
        in: query
        required: true
        schema:
          $ref: "#/components/schemas/IncidentKind"
      - name: since
        in: query
        required: true
        schema:
          $ref: "#/components/schemas/When"
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Incidents"
        default:
          $ref: "#/components/responses/Failure"
  /login-links:
    post:
      operationId: loginLink
      description: LoginLink makes a link that logs in to the console, once.
      security:
      - token: []
      - operator_token: []
      - read_only_token: []
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/LoginRequest"
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/LoginLink"
        default:
          $ref: "#/components/responses/Failure"
  /paces:
    get:
      operationId: paces
      description: Paces says how each step has been doing lately.
      security:
      - token: []
      - operator_token: []
      - read_only_token: []
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PaceList"
        default:
          $ref: "#/components/responses/Failure"
  /pause:
    post:
      operationId: pause
      description: Pause stops new attempts at a step, in a flow, or everywhere. Events are still accepted.
      security:
      - token: []
      - operator_token: []
      parameters:
      - name: Idempotency-Key
        in: header
        description: A random text. The same request with the same text is not done again, so it is safe to repeat.
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/PauseRequest"
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Paused"
        default:
          $ref: "#/components/responses/Failure"
  /problems:
    get:
      operationId: problems
      description: Problems groups failing and dead runs by step and kind of error, and lists the largest 100 groups.
      security:
      - token: []
      - operator_token: []
      - read_only_token: []
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ProblemList"
        default:
          $ref: "#/components/responses/Failure"
  /rebuild-index:
    post:
      operationId: rebuildIndex
      description: RebuildIndex makes the index of keys anew. Events are still accepted meanwhile.
      security:
      - token: []
      - operator_token: []
      parameters:
      - name: Idempotency-Key
        in: header
        description: A random text. The same request with the same text is not done again, so it is safe to repeat.
        schema:
          type: string
      responses:
        "204":
          description: It is done.
        default:
          $ref: "#/components/responses/Failure"
  /received:
    get:
      operationId: received
      description: Received says which of some keys a source has, and when each first came.
      security:
      - token: []
      - operator_token: []
      - read_only_token: []
      parameters:
      - name: source
        in: query
        required: true
        schema:
          type: string
      - name: key
        in: query
        required: true
        schema:
          items:
            type: string
          type: array
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Received"
        default:
          $ref: "#/components/responses/Failure"
  /reconcile:
    post:
      operationId: reconcile
      description: Reconcile asks a source's provider for the jobs whose webhooks never came, and accepts each as its webhook would have been. After an error, the report says what was done before it.
      security:
      - token: []
      - operator_token: []
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ReconcileRequest"
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ReconcileReport"
            application/x-ndjson:
              schema:
                properties:
                  answer:
                    $ref: "#/components/schemas/ReconcileReport"
                  done:
                    type: boolean
                  error:
                    $ref: "#/components/schemas/Error"
                type: object
                description: With this Accept, each line has the answer so far. The last is done, and has an error if the operation failed.
        default:
          $ref: "#/components/responses/Failure"
  /rejections:
    get:
      operationId: rejections
      description: Rejections lists the requests that were refused, by cause, the latest first.
      security:
      - token: []
      - operator_token: []
      - read_only_token: []
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RejectionList"
        default:
          $ref: "#/components/responses/Failure"
  /replay:
    post:
      operationId: replay
      description: Replay runs the filter's flow again from its first step, with new idempotency keys.
      security:
      - token: []
      - operator_token: []
      parameters:
      - name: Idempotency-Key
        in: header
        description: A random text. The same request with the same text is not done again, so it is safe to repeat.
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ChangeRequest"
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Report"
        default:
          $ref: "#/components/responses/Failure"
  /resume:
    post:
      operationId: resume
      description: Resume lifts a pause and those within it. It refuses if a wider pause would still hold the work.
      security:
      - token: []
      - operator_token: []
      parameters:
      - name: Idempotency-Key
        in: header
        description: A random text. The same request with the same text is not done again, so it is safe to repeat.
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ResumeRequest"
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Paused"
        default:
          $ref: "#/components/responses/Failure"
  /retry:
    post:
      operationId: retry
      description: Retry sends dead or waiting runs on now, from the step that each is at, with the same idempotency key.
      security:
      - token: []
      - operator_token: []
      parameters:
      - name: Idempotency-Key
        in: header
        description: A random text. The same request with the same text is not done again, so it is safe to repeat.
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ChangeRequest"
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Report"
        default:
          $ref: "#/components/responses/Failure"
  /skip:
    post:
      operationId: skip
      description: Skip ends runs without their remaining steps. A running step is cancelled.
      security:
      - token: []
      - operator_token: []
      parameters:
      - name: Idempotency-Key
        in: header
        description: A random text. The same request with the same text is not done again, so it is safe to repeat.
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ChangeRequest"
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Report"
        default:
          $ref: "#/components/responses/Failure"
  /status:
    get:
      operationId: status
      description: Status counts all events and runs, and says what holds up each step.
      security:
      - token: []
      - operator_token: []
      - read_only_token: []
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Status"
        default:
          $ref: "#/components/responses/Failure"
  /verify:
    post:
      operationId: verify
      description: Verify reads the whole store for damage, for keys that its index lacks, and for keys with two events.
      security:
      - token: []
      - operator_token: []
      - read_only_token: []
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Verdict"
            application/x-ndjson:
              schema:
                properties:
                  answer:
                    $ref: "#/components/schemas/Verdict"
                  done:
                    type: boolean
                  error:
                    $ref: "#/components/schemas/Error"
                type: object
                description: With this Accept, each line has the answer so far. The last is done, and has an error if the operation failed.
        default:
          $ref: "#/components/responses/Failure"
  /work/{flow}/{step}/claim:
    post:
      operationId: claimTasks
      description: A Claim asks for tasks of a pulled step, and waits for the first if need be.
      security:
      - step_token: []
      parameters:
      - name: flow
        in: path
        required: true
        schema:
          type: string
      - name: step
        in: path
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Claim"
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Tasks"
        default:
          $ref: "#/components/responses/Failure"
  /work/{flow}/{step}/done:
    post:
      operationId: completeTask
      description: A Success says that a task is done. It is safe to send again.
      security:
      - step_token: []
      parameters:
      - name: flow
        in: path
        required: true
        schema:
          type: string
      - name: step
        in: path
        required: true
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Success"
      responses:
        "204":
          description: It is done.
        default:
          $ref: "#/components/responses/Failure"
  /work/{flow}/{step}/fail:
    post:
      operationId: failTask
      description: A Failure says that a task has failed.
      security:
      - step_token: []
      parameters:
      - name: flow
        in: path
        required: true
        schema:
          type: string
      - name: step
        in: path
        required: true
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Failure"
      responses:
        "204":
          description: It is done.
        default:
          $ref: "#/components/responses/Failure"
  /work/{flow}/{step}/files/{name}:
    put:
      operationId: saveTaskFile
      description: Saves a file that the holder of a task has made, if the step has save. To send a name again replaces that file. It answers 413 for too large a file or too many, and 422 for one that fails its checks.
      security:
      - step_token: []
      parameters:
      - name: flow
        in: path
        required: true
        schema:
          type: string
      - name: step
        in: path
        required: true
        schema:
          type: string
      - name: name
        in: path
        required: true
        schema:
          type: string
      - name: Hookonce-Lease
        in: header
        required: true
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/octet-stream:
            schema:
              type: string
      responses:
        "204":
          description: It is done.
        default:
          $ref: "#/components/responses/Failure"
  /work/{flow}/{step}/renew:
    post:
      operationId: renewTask
      description: A Renewal makes a task's lease last for 20 seconds from now.
      security:
      - step_token: []
      parameters:
      - name: flow
        in: path
        required: true
        schema:
          type: string
      - name: step
        in: path
        required: true
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Renewal"
      responses:
        "204":
          description: It is done.
        default:
          $ref: "#/components/responses/Failure"
components:
  securitySchemes:
    app_token:
      type: http
      scheme: bearer
      description: One of app_tokens.
    operator_token:
      type: http
      scheme: bearer
      description: The token of one of operators.
    read_only_token:
      type: http
      scheme: bearer
      description: That of an operator with read_only. It may also make a dry run of a change or an erasure.
    step_token:
      type: http
      scheme: bearer
      description: A token of the step's action pull.
    token:
      type: http
      scheme: bearer
      description: HOOKONCE_ADMIN_TOKEN, or what hookonce console --token prints.
  responses:
    Failure:
      description: The status is 400 for invalid, 401 for unauthorized (429 after many), 403 for forbidden, 404 for not_found, 409 for conflict and lease_lost, 410 for stale_cursor, 413 for too_large (a body over 1 MiB), and 503 for busy and unavailable.
      content:
        application/json:
          schema:
            $ref: "#/components/schemas/Error"
  schemas:
    Activity:
      properties:
        buckets:
          items:
            $ref: "#/components/schemas/Bucket"
          type: array
          description: Buckets begin at round times, so there is one more than was asked for, and the first and the last are partial.
        overdue:
          type: integer
          description: Overdue counts the expected jobs that are overdue, up to 1,001.
        unseen_changes:
          items:
            $ref: "#/components/schemas/Report"
          type: array
          description: UnseenChanges holds the changes that finished while nobody was looking.
        secrets:
          items:
            $ref: "#/components/schemas/SecretUse"
          type: array
      type: object
      required:
      - buckets
      - overdue
      - unseen_changes
      - secrets
      description: Activity is what has happened lately, on all nodes.
    AgainRequest:
      properties:
        after:
          type: string
          description: After is the idempotency key of the try that has failed.
        within:
          $ref: "#/components/schemas/Duration"
          description: Within is how long the new try may take. The default is as long as the first might.
      additionalProperties: false
      type: object
      required:
      - after
      description: An AgainRequest says that one try has failed, and that another takes its place.
    Attempt:
      properties:
        flow:
          type: string
        step:
          type: string
        number:
          type: integer
        outcome:
          $ref: "#/components/schemas/Outcome"
        started_at:
          type: string
          format: date-time
        duration_ms:
          type: number
        error:
          type: string
        worker:
          type: string
          description: Worker names the worker that made an attempt at a pulled step.
      type: object
      required:
      - flow
      - step
      - number
      - outcome
      - started_at
      - duration_ms
      description: An Attempt is one try of one step.
    AuditAction:
      type: string
      enum:
      - retry
      - replay
      - skip
      - pause
      - resume
      - erase
      - import
      - backup
      - reload
      - login
      description: An AuditAction is a kind of thing that the audit records.
    AuditEntry:
      properties:
        at:
          type: string
          format: date-time
        by:
          type: string
          description: By is the name of an operator, admin for the admin token, or user@host for a process that has the store.
        action:
          $ref: "#/components/schemas/AuditAction"
        keys:
          items:
            type: string
          type: array
          description: Keys holds up to 100 of the keys that were named or, for an erasure, of the events that it selected.
        more_keys:
          type: integer
          description: MoreKeys counts the keys that are left out.
        filters:
          items:
            type: string
          type: array
          description: Filters names the filters that were given, without their values.
        source:
          type: string
        flow:
          type: string
        step:
          type: string
        changed:
          type: integer
          description: Changed counts runs, pauses, imported keys, or erased events and expectations. It rises while a change goes on.
      type: object
      required:
      - at
      - by
      - action
      - changed
      description: An AuditEntry records something that someone did. It holds nothing that an erasure would have to remove.
    AuditPage:
      properties:
        entries:
          items:
            $ref: "#/components/schemas/AuditEntry"
          type: array
        next_cursor:
          type: string
          description: NextCursor asks for the next page, and is empty on the last.
      type: object
      required:
      - entries
      description: An AuditPage holds up to 100 entries of the audit.
    Backlog:
      properties:
        nodes:
          type: integer
          description: Nodes is how many servers are running.
        steps:
          items:
            $ref: "#/components/schemas/Step"
          type: array
          description: Steps holds every step that is published or has runs, by flow, and in each flow's own order.
        pauses:
          items:
            $ref: "#/components/schemas/Pause"
          type: array
        reconcile:
          items:
            $ref: "#/components/schemas/ReconcilePass"
          type: array
          description: Reconcile holds the last pass of each source that is reconciled.
        stuck_groups:
          items:
            $ref: "#/components/schemas/StuckGroup"
          type: array
          description: StuckGroups holds the oldest 100 groups of serial flows that a dead run holds up.
        changes:
          items:
            $ref: "#/components/schemas/Report"
          type: array
          description: Changes holds the retries, replays and skips that are under way.
        destinations:
          items:
            $ref: "#/components/schemas/Destination"
          type: array
          description: Destinations holds the folders and buckets that have any saved files.
        notes:
          items:
            type: string
          type: array
          description: Notes says what else an operator should know, in a sentence each.
      type: object
      required:
      - nodes
      - steps
      - pauses
      - reconcile
      - stuck_groups
      - changes
      - destinations
      - notes
      description: Backlog is the work that is not done yet, and what holds it up.
    Bucket:
      properties:
        start:
          type: string
          format: date-time
        events:
          type: integer
        duplicates:
          type: integer
          description: Duplicates includes conflicts.
        rejections:
          type: integer
          description: Rejections includes the deliveries that got a 503.
        failures:
          type: integer
          description: Failures counts failed attempts.
      type: object
      required:
      - start
      - events
      - duplicates
      - rejections
      - failures
      description: A Bucket counts what happened in one period.
    Change:
      properties:
        id:
          type: string
          description: ID names the change. A dry run has none.
        verb:
          $ref: "#/components/schemas/Verb"
        dry_run:
          type: boolean
        runs:
          type: integer
          description: Runs is how many runs have been changed, or would be.
        passed_over:
          additionalProperties:
            type: integer
          type: object
          description: PassedOver counts what was selected and left alone, by reason.
        left:
          type: integer
          description: Left is how many runs a change that is under way has yet to look at.
        resumed:
          type: boolean
          description: Resumed means that the same replay had been interrupted, and this is the report of that one.
        listed:
          items:
            $ref: "#/components/schemas/ListedRun"
          type: array
          description: Listed holds the runs of a dry run that asked for them, or the newest ten that a change has yet to look at.
        state:
          $ref: "#/components/schemas/ChangeState"
        counted_at:
          type: string
          format: date-time
        filter:
          $ref: "#/components/schemas/Filter"
        total:
          type: integer
          description: Total is how many runs were counted.
        errors:
          items:
            $ref: "#/components/schemas/ErrorCount"
          type: array
          description: Errors holds up to ten of the different errors of the newest 5,000 runs, until the change is confirmed.
        problem_error:
          type: string
          description: ProblemError is an error of the problem that the filter names, as it was at the count.
      type: object
      required:
      - verb
      - dry_run
      - runs
      - passed_over
      - state
      - counted_at
      - filter
      - total
      description: A Change is a retry, replay or skip in the store. It is kept for a day, or until it ends.
    ChangeRequest:
      properties:
        keys:
          items:
            type: string
          type: array
          description: Keys holds providers' ids, or keys as Hookonce printed them. Each must exist, and in one source only, unless the source is given.
        events:
          items:
            type: string
          type: array
          description: Events is like keys, for events that are written source/key.
        search:
          type: string
          description: Search is a key, a job's id, the value of a label, or a label's name=value.
        source:
          type: string
        type:
          type: string
        labels:
          additionalProperties:
            type: string
          type: object
          description: Labels holds labels by name. In a query, each is written name=value.
        label_values:
          items:
            type: string
          type: array
          description: LabelValues holds the values of labels of any name.
        match:
          additionalProperties:
            type: string
          type: object
          description: Match holds values in the body by path, as a flow's match does. In a query, each is written path=value. It reads the body of each event that the rest of the filter selects.
        since:
          $ref: "#/components/schemas/When"
          description: Since selects the events that were received at that time or later.
        until:
          $ref: "#/components/schemas/When"
          description: Until selects the events that were received before that time.
        flow:
          type: string
          description: Flow selects the events with a run of that flow. State, step, error and problem must hold for that same run.
        state:
          $ref: "#/components/schemas/State"
          description: State is that of a run. In a list of expectations it is open or overdue.
        step:
          type: string
          description: Step is the one that a run is at. A run that is done is at no step, unless the state asks for such runs.
        error:
          type: string
          description: Error is a part of a run's last error.
        problem:
          type: string
          description: Problem is the id of a problem.
        has_run:
          type: boolean
          description: HasRun keeps a replay from taking the events that its flow has never run for.
        limit:
          type: integer
          description: "Limit is the size of a list's page: at most 250 events or 100 expectations, which 0 stands for. In a change it is the most runs, and in an erasure the most events: the newest are taken, and 0 is all."
        dry_run:
          type: boolean
          description: DryRun counts the runs and changes nothing.
        list:
          type: boolean
          description: List makes a dry run name every run that it counts.
        "yes":
          type: boolean
          description: Yes is required for a change that names no keys.
      additionalProperties: false
      type: object
      description: A ChangeRequest selects the runs to retry, replay or skip.
    ChangeState:
      type: string
      enum:
      - counting
      - counted
      - confirmed
      - finished
      - reported
      description: "A ChangeState says how far a change has got.\n- confirmed: It is under way.\n- reported: It has finished, and somebody has seen that."
    Claim:
      properties:
        max:
          type: integer
          description: Max is the most tasks to take. The default is 1, and over 128 is 128.
        wait:
          $ref: "#/components/schemas/Seconds"
          description: Wait may be up to 5 minutes.
        worker:
          type: string
          description: Worker is a name of up to 64 bytes, for attempts and the status. The default is the worker's address.
      additionalProperties: false
      type: object
      description: A Claim asks for tasks of a pulled step, and waits for the first if need be.
    Cluster:
      properties:
        now:
          type: string
          format: date-time
          description: Now is the time by the store's clock.
        published:
          type: boolean
          description: Published is false if no server has run on this store yet.
        nodes:
          items:
            $ref: "#/components/schemas/Node"
          type: array
          description: Nodes holds the servers that are running.
        sources:
          items:
            type: string
          type: array
        flows:
          items:
            $ref: "#/components/schemas/Flow"
          type: array
          description: Flows holds each flow as the newest node that has it describes it.
      type: object
      required:
      - now
      - published
      - nodes
      - sources
      - flows
      description: A Cluster is the servers of one store. If none is running, the sources and flows are those of the last that ran.
    Code:
      type: string
      enum:
      - invalid
      - unauthorized
      - forbidden
      - not_found
      - conflict
      - lease_lost
      - stale_cursor
      - too_large
      - busy
      - unavailable
      description: "A Code says why a request failed. Codes stay the same from release to release, and messages may not.\n- invalid: The request is wrong.\n- unauthorized: The token is missing or wrong.\n- forbidden: The token does not open this route.\n- not_found: There is no such event, expectation, change, flow, step or route.\n- conflict: The job has another expectation or try, or an erasure's selection has changed.\n- lease_lost: A worker no longer holds its task.\n- stale_cursor: A restore or a failover has lost the cursor's event. List from the start.\n- too_large: The request's body, or a worker's output, is over its limit.\n- busy: Too many requests are waiting. Try again.\n- unavailable: The server or its store has failed. Try again."
    ConfirmRequest:
      properties:
        wait:
          $ref: "#/components/schemas/Duration"
          description: Wait is the longest to work on the change before answering. The default is until it ends.
      additionalProperties: false
      type: object
      description: A ConfirmRequest confirms a change. One that is still being counted is left as it is.
    Conflict:
      properties:
        type:
          type: string
        received_at:
          type: string
          format: date-time
        deliveries:
          type: integer
      type: object
      required:
      - type
      - received_at
      - deliveries
      description: A Conflict is a later delivery of an event's key with another type.
    CountRequest:
      properties:
        verb:
          $ref: "#/components/schemas/Verb"
        keys:
          items:
            type: string
          type: array
          description: Keys holds providers' ids, or keys as Hookonce printed them. Each must exist, and in one source only, unless the source is given.
        events:
          items:
            type: string
          type: array
          description: Events is like keys, for events that are written source/key.
        search:
          type: string
          description: Search is a key, a job's id, the value of a label, or a label's name=value.
        source:
          type: string
        type:
          type: string
        labels:
          additionalProperties:
            type: string
          type: object
          description: Labels holds labels by name. In a query, each is written name=value.
        label_values:
          items:
            type: string
          type: array
          description: LabelValues holds the values of labels of any name.
        match:
          additionalProperties:
            type: string
          type: object
          description: Match holds values in the body by path, as a flow's match does. In a query, each is written path=value. It reads the body of each event that the rest of the filter selects.
        since:
          $ref: "#/components/schemas/When"
          description: Since selects the events that were received at that time or later.
        until:
          $ref: "#/components/schemas/When"
          description: Until selects the events that were received before that time.
        flow:
          type: string
          description: Flow selects the events with a run of that flow. State, step, error and problem must hold for that same run.
        state:
          $ref: "#/components/schemas/State"
          description: State is that of a run. In a list of expectations it is open or overdue.
        step:
          type: string
          description: Step is the one that a run is at. A run that is done is at no step, unless the state asks for such runs.
        error:
          type: string
          description: Error is a part of a run's last error.
        problem:
          type: string
          description: Problem is the id of a problem.
        has_run:
          type: boolean
          description: HasRun keeps a replay from taking the events that its flow has never run for.
        limit:
          type: integer
          description: "Limit is the size of a list's page: at most 250 events or 100 expectations, which 0 stands for. In a change it is the most runs, and in an erasure the most events: the newest are taken, and 0 is all."
        name:
          type: string
          description: "Name makes the request safe to repeat: for a day, the same name gets the same change."
        wait:
          $ref: "#/components/schemas/Duration"
          description: Wait is the longest to wait for the count, which then goes on in the background. The default is until it ends.
      additionalProperties: false
      type: object
      required:
      - verb
      description: A CountRequest asks for the runs of a change to be listed, so that a person can confirm exactly those. Replaying a run twice repeats its effects. So if the same replay was confirmed in the last day, and nobody saw its end, the answer is that change, marked as resumed.
    Destination:
      properties:
        name:
          type: string
          description: Name is a path, or s3://bucket/prefix with its endpoint.
        files:
          type: integer
        bytes:
          type: integer
        removing:
          type: integer
          description: Removing counts the files that are erased or expired, and whose removal is pending.
        problem:
          type: string
          description: Problem says why the removal of one of those has failed.
      type: object
      required:
      - name
      - files
      - bytes
      - removing
      description: A Destination is a folder or a bucket that holds saved files.
    Duration:
      type: string
      description: A duration with its unit, such as 30s, 30m or 2d.
    Entry:
      properties:
        kind:
          $ref: "#/components/schemas/EntryKind"
        at:
          type: string
          format: date-time
          description: At is when it happened, which for an attempt is its end. It is not set if only the entry's place is known.
        at_latest:
          type: boolean
          description: AtLatest means that it may have happened before that time.
        title:
          type: string
        note:
          type: string
        error:
          type: string
        repeats:
          type: integer
          description: Repeats counts the failures just like this one that came straight before it.
        flow:
          type: string
        step:
          type: string
        output:
          description: Output is that of a step that is done, or the context of an expectation.
        replaced_by:
          type: string
          description: ReplacedBy is the id of the replay that has since removed the output.
        conflict:
          type: string
          description: Conflict is the type of a conflict whose body is still kept.
      type: object
      required:
      - kind
      - title
      description: An Entry is one thing that has happened to a job. Its texts are for people, and may change.
    EntryKind:
      type: string
      enum:
      - expected
      - arrival
      - duplicate
      - conflict
      - waiting
      - running
      - done
      - passed
      - failed
      - dead
      - skipped
      - change
      - erased
      description: "An EntryKind says what an entry is about.\n- passed: A step was passed over.\n- change: An operator retried, replayed or skipped a run."
    Envelope:
      properties:
        source:
          type: string
        key:
          type: string
        type:
          type: string
        labels:
          additionalProperties:
            type: string
          type: object
        headers:
          additionalProperties:
            type: string
          type: object
        received_at:
          type: string
          format: date-time
        body:
          description: Body is the body if that is clean JSON, or the fields of a form.
        body_base64:
          type: string
          contentEncoding: base64
          description: BodyBase64 is the exact bytes of a body that is not clean JSON.
        steps:
          additionalProperties:
            description: Any JSON.
          type: object
          description: Steps holds the output of each earlier step, by name.
        files:
          items:
            $ref: "#/components/schemas/EnvelopeFile"
          type: array
        expectation:
          $ref: "#/components/schemas/ExpectedJob"
          description: Expectation is that of the job, if it has one.
      type: object
      required:
      - source
      - key
      - type
      - labels
      - received_at
      - steps
      description: An Envelope is an event with what its steps have made so far, as Attempt.Envelope writes it.
    EnvelopeFile:
      properties:
        id:
          type: string
          description: ID is the artifact's, or the name under which the step made the file. It is empty once the file is erased.
        location:
          type: string
          description: Location is an absolute path, or s3://bucket/key. It is empty once the file is erased and gone.
        content_type:
          type: string
        size_bytes:
          type: integer
        sha256:
          type: string
          description: SHA256 is the file's checksum, in lower-case hex.
        type:
          type: string
          description: Type is "image", "video", "audio", "model" or "file".
        stage:
          type: string
          description: Stage is set if the provider marks the file as a by-product, such as a "poster".
        url:
          type: string
          description: URL is a link that was signed when the file was read, or the file's public URL. It is left out if the step gives its files neither, and once the file is erased or expired.
        step:
          type: string
          description: Step is the one that saved it.
        removed_at:
          type: string
          format: date-time
          description: RemovedAt is set once the file is gone.
      type: object
      required:
      - id
      - location
      - content_type
      - size_bytes
      - sha256
      - type
      - stage
      - step
      description: A File is one that a step has saved for an event.
    EraseReport:
      properties:
        dry_run:
          type: boolean
        events:
          type: integer
          description: Events includes the job.overdue events of the others.
        expectations:
          type: integer
        skipped_runs:
          type: integer
        files_removed:
          type: integer
          description: FilesRemoved counts the events' saved files that are gone, and FilesPending those that are not yet. Any running node goes on with those, and erasing again tells how far it is.
        files_pending:
          type: integer
        files:
          items:
            type: string
          type: array
          description: Files holds the locations of the pending files. For a dry run, they are those that would be removed.
        files_problem:
          type: string
          description: FilesProblem says why the removal of one of them has failed.
        clearing_pending:
          type: boolean
          description: ClearingPending says that the erased bytes are still in an SQLite store's file or its write-ahead log. A running server clears them, and the status says when it has.
        selection:
          type: string
          description: Selection identifies what a dry run has counted.
        listed_events:
          items:
            $ref: "#/components/schemas/EventName"
          type: array
          description: ListedEvents holds the events of a dry run that asked for them.
        listed_expectations:
          items:
            $ref: "#/components/schemas/Job"
          type: array
          description: ListedExpectations holds the expectations of a dry run that asked for them.
      type: object
      required:
      - dry_run
      - events
      - expectations
      - skipped_runs
      - files_removed
      - files_pending
      - files
      - clearing_pending
      description: An EraseReport says what was erased, or would be.
    EraseRequest:
      properties:
        keys:
          items:
            type: string
          type: array
          description: Keys holds providers' ids, or keys as Hookonce printed them. Each must exist, and in one source only, unless the source is given.
        events:
          items:
            type: string
          type: array
          description: Events is like keys, for events that are written source/key.
        search:
          type: string
          description: Search is a key, a job's id, the value of a label, or a label's name=value.
        source:
          type: string
        type:
          type: string
        labels:
          additionalProperties:
            type: string
          type: object
          description: Labels holds labels by name. In a query, each is written name=value.
        label_values:
          items:
            type: string
          type: array
          description: LabelValues holds the values of labels of any name.
        match:
          additionalProperties:
            type: string
          type: object
          description: Match holds values in the body by path, as a flow's match does. In a query, each is written path=value. It reads the body of each event that the rest of the filter selects.
        since:
          $ref: "#/components/schemas/When"
          description: Since selects the events that were received at that time or later.
        until:
          $ref: "#/components/schemas/When"
          description: Until selects the events that were received before that time.
        flow:
          type: string
          description: Flow selects the events with a run of that flow. State, step, error and problem must hold for that same run.
        state:
          $ref: "#/components/schemas/State"
          description: State is that of a run. In a list of expectations it is open or overdue.
        step:
          type: string
          description: Step is the one that a run is at. A run that is done is at no step, unless the state asks for such runs.
        error:
          type: string
          description: Error is a part of a run's last error.
        problem:
          type: string
          description: Problem is the id of a problem.
        has_run:
          type: boolean
          description: HasRun keeps a replay from taking the events that its flow has never run for.
        limit:
          type: integer
          description: "Limit is the size of a list's page: at most 250 events or 100 expectations, which 0 stands for. In a change it is the most runs, and in an erasure the most events: the newest are taken, and 0 is all."
        dry_run:
          type: boolean
          description: DryRun counts what would be erased and changes nothing.
        list:
          type: boolean
          description: List makes a dry run name every event and expectation that it counts.
        "yes":
          type: boolean
          description: Yes is required for an erasure that names no keys.
        selection:
          type: string
          description: Selection is that of a dry run with the same filter. Events that have come since are then left alone, and the erasure is refused if it would take anything else than the dry run counted.
      additionalProperties: false
      type: object
      description: "An EraseRequest selects what to erase: keys, with or without a source, or else a filter. A key may also be the id of a job. The expectations and job.overdue events of the jobs are erased too."
    Error:
      properties:
        error:
          type: string
          description: Message says what is wrong, for people.
        code:
          $ref: "#/components/schemas/Code"
      type: object
      required:
      - error
      - code
      description: An Error is the answer to a request that failed.
    ErrorCount:
      properties:
        error:
          type: string
        runs:
          type: integer
      type: object
      required:
      - error
      - runs
      description: An ErrorCount says how many runs have exactly one error.
    Event:
      properties:
        source:
          type: string
        key:
          type: string
        type:
          type: string
        origin:
          $ref: "#/components/schemas/Origin"
        received_at:
          type: string
          format: date-time
        deliveries:
          type: integer
          description: "Deliveries counts the key's webhooks: the first, its duplicates and its conflicts."
        last_delivery_at:
          type: string
          format: date-time
        erased_at:
          type: string
          format: date-time
        labels:
          additionalProperties:
            type: string
          type: object
        runs:
          items:
            $ref: "#/components/schemas/Run"
          type: array
        conflicts:
          items:
            $ref: "#/components/schemas/Conflict"
          type: array
      type: object
      required:
      - source
      - key
      - type
      - origin
      - received_at
      - deliveries
      - labels
      - runs
      - conflicts
      description: An Event is the first accepted delivery of a key, with its runs and conflicts.
    EventDetail:
      properties:
        source:
          type: string
        key:
          type: string
        type:
          type: string
        origin:
          $ref: "#/components/schemas/Origin"
        received_at:
          type: string
          format: date-time
        deliveries:
          type: integer
          description: "Deliveries counts the key's webhooks: the first, its duplicates and its conflicts."
        last_delivery_at:
          type: string
          format: date-time
        erased_at:
          type: string
          format: date-time
        labels:
          additionalProperties:
            type: string
          type: object
        runs:
          items:
            $ref: "#/components/schemas/Run"
          type: array
        conflicts:
          items:
            $ref: "#/components/schemas/Conflict"
          type: array
        has_body:
          type: boolean
          description: HasBody is false for an imported key, and once the body has been erased or retention has removed it.
        size_bytes:
          type: integer
        content_type:
          type: string
        headers:
          additionalProperties:
            type: string
          type: object
        attempts:
          items:
            $ref: "#/components/schemas/Attempt"
          type: array
          description: Attempts holds the latest 1,000, oldest first.
        expectation:
          $ref: "#/components/schemas/Expectation"
          description: Expectation is that of the event's job, if it has one.
        files:
          items:
            $ref: "#/components/schemas/EnvelopeFile"
          type: array
          description: Files holds the files that steps have saved, step by step. Their links, and those in the outputs, are fresh.
      type: object
      required:
      - source
      - key
      - type
      - origin
      - received_at
      - deliveries
      - labels
      - runs
      - conflicts
      - has_body
      - size_bytes
      - attempts
      - files
      description: An EventDetail is an event with its attempts and the outputs of its runs.
    EventName:
      properties:
        source:
          type: string
        key:
          type: string
      type: object
      required:
      - source
      - key
      description: An EventName names an event.
    EventPage:
      properties:
        events:
          items:
            $ref: "#/components/schemas/Event"
          type: array
        next_cursor:
          type: string
          description: NextCursor asks for the next page, and is empty on the last. In a large store, or with the filter match, a page that is not the last may be short or empty.
      type: object
      required:
      - events
      description: An EventPage is one page of a list of events.
    ExpectRequest:
      properties:
        own_id:
          type: boolean
          description: OwnID says that the id is the application's own, such as "order-17". Only a job that is submitted with the answer's webhook URL or idempotency key then meets the expectation.
        flow:
          type: string
          description: Flow names the one flow that progress and waits go by. By default all count.
        context:
          oneOf:
          - additionalProperties: true
            type: object
          - type: "null"
          description: Context is a JSON object of up to 64 KiB, which a context step outputs.
        labels:
          additionalProperties:
            type: string
          type: object
          description: Labels are added to those of the job's event.
        within:
          $ref: "#/components/schemas/Duration"
          description: Within is how long the event may take. The default is 30 minutes.
      additionalProperties: false
      type: object
      description: An ExpectRequest says that a job is submitted, and for whom.
    Expectation:
      properties:
        source:
          type: string
          description: Source may be left open in a request, if only one source is possible.
        id:
          type: string
        own_id:
          type: boolean
          description: OwnID says that the id is the application's own.
        flow:
          type: string
          description: Flow is the one flow that its progress goes by, if it names one.
        state:
          $ref: "#/components/schemas/ExpectationState"
        context:
          additionalProperties: true
          type: object
          description: Context is the JSON object that a context step outputs.
        labels:
          additionalProperties:
            type: string
          type: object
        created_at:
          type: string
          format: date-time
        reopened_at:
          type: string
          format: date-time
          description: ReopenedAt is when the present try began, unless that is the first. The state and the later times are that try's.
        deadline:
          type: string
          format: date-time
        overdue_at:
          type: string
          format: date-time
        met_at:
          type: string
          format: date-time
      type: object
      required:
      - source
      - id
      - state
      - context
      - labels
      - created_at
      - deadline
      description: An Expectation records that the application has submitted a job, or is about to.
    ExpectationPage:
      properties:
        expectations:
          items:
            $ref: "#/components/schemas/Expectation"
          type: array
        next_cursor:
          type: string
          description: NextCursor asks for the next page, and is empty on the last.
      type: object
      required:
      - expectations
      description: An ExpectationPage is one page of a list of expectations.
    ExpectationState:
      type: string
      enum:
      - open
      - met
      - overdue
      description: "An ExpectationState is the state of an expectation.\n- overdue: A late event still meets it."
    Expected:
      properties:
        source:
          type: string
          description: Source may be left open in a request, if only one source is possible.
        id:
          type: string
        own_id:
          type: boolean
          description: OwnID says that the id is the application's own.
        flow:
          type: string
          description: Flow is the one flow that its progress goes by, if it names one.
        state:
          $ref: "#/components/schemas/ExpectationState"
        context:
          additionalProperties: true
          type: object
          description: Context is the JSON object that a context step outputs.
        labels:
          additionalProperties:
            type: string
          type: object
        created_at:
          type: string
          format: date-time
        reopened_at:
          type: string
          format: date-time
          description: ReopenedAt is when the present try began, unless that is the first. The state and the later times are that try's.
        deadline:
          type: string
          format: date-time
        overdue_at:
          type: string
          format: date-time
        met_at:
          type: string
          format: date-time
        webhook_url:
          type: string
          description: WebhookURL is the one to submit the present try with. Like StatusURL, it is left out unless the server knows its public URL.
        idempotency_key:
          type: string
          description: IdempotencyKey is the one to submit the present try with.
        status_url:
          type: string
          description: StatusURL lets a browser follow the progress without a token, for 7 days from this answer.
        progress:
          $ref: "#/components/schemas/Progress"
      type: object
      required:
      - source
      - id
      - state
      - context
      - labels
      - created_at
      - deadline
      - idempotency_key
      - progress
      description: Expected is an expectation with what it takes to submit its job and to follow it.
    ExpectedJob:
      properties:
        id:
          type: string
        try:
          type: integer
          description: Try is the job's own, from 1. The expectation may have gone on to a later one.
        idempotency_key:
          type: string
          description: IdempotencyKey is the one that the job's try has, which is what Again of Inbox.Operations takes.
      type: object
      required:
      - id
      - try
      description: An ExpectedJob names the expectation that an event's job was submitted for.
    Failure:
      properties:
        lease:
          type: string
        error:
          type: string
        permanent:
          type: boolean
          description: Permanent makes the run dead at once, with no retry.
        retry_after:
          $ref: "#/components/schemas/Seconds"
      additionalProperties: false
      type: object
      required:
      - lease
      description: A Failure says that a task has failed.
    Filter:
      properties:
        keys:
          items:
            type: string
          type: array
          description: Keys holds providers' ids, or keys as Hookonce printed them. Each must exist, and in one source only, unless the source is given.
        events:
          items:
            type: string
          type: array
          description: Events is like keys, for events that are written source/key.
        search:
          type: string
          description: Search is a key, a job's id, the value of a label, or a label's name=value.
        source:
          type: string
        type:
          type: string
        labels:
          additionalProperties:
            type: string
          type: object
          description: Labels holds labels by name. In a query, each is written name=value.
        label_values:
          items:
            type: string
          type: array
          description: LabelValues holds the values of labels of any name.
        match:
          additionalProperties:
            type: string
          type: object
          description: Match holds values in the body by path, as a flow's match does. In a query, each is written path=value. It reads the body of each event that the rest of the filter selects.
        since:
          type: string
          format: date-time
          description: Since selects the events that were received at that time or later.
        until:
          type: string
          format: date-time
          description: Until selects the events that were received before that time.
        flow:
          type: string
          description: Flow selects the events with a run of that flow. State, step, error and problem must hold for that same run.
        state:
          $ref: "#/components/schemas/State"
          description: State is that of a run. In a list of expectations it is open or overdue.
        step:
          type: string
          description: Step is the one that a run is at. A run that is done is at no step, unless the state asks for such runs.
        error:
          type: string
          description: Error is a part of a run's last error.
        problem:
          type: string
          description: Problem is the id of a problem.
        has_run:
          type: boolean
          description: HasRun keeps a replay from taking the events that its flow has never run for.
        limit:
          type: integer
          description: "Limit is the size of a list's page: at most 250 events or 100 expectations, which 0 stands for. In a change it is the most runs, and in an erasure the most events: the newest are taken, and 0 is all."
      type: object
      description: A Filter selects events, or their runs. Every field that is set must hold. Over HTTP, a field that is given with an empty value is refused. In Go a zero field is not set, but an empty list or map that is not nil is refused, and so is an empty text in one.
    Flaw:
      properties:
        kind:
          $ref: "#/components/schemas/FlawKind"
        source:
          type: string
        key:
          type: string
        detail:
          type: string
      type: object
      required:
      - kind
      description: A Flaw is something wrong with what a store holds. It has a source and a key if it concerns one event.
    FlawKind:
      type: string
      enum:
      - damaged
      - unindexed
      - two_events
      description: "A FlawKind says what is wrong.\n- unindexed: The index lacks the key, so a redelivery would be worked again.\n- two_events: The key has two events, so its work may have been done twice."
    Flow:
      properties:
        name:
          type: string
        sources:
          items:
            type: string
          type: array
        events:
          items:
            type: string
          type: array
          description: Events holds the event types that start it, which may be patterns.
        match_paths:
          items:
            type: string
          type: array
          description: MatchPaths holds the paths of its match. The values are left out, because they may come from secrets.
        serial:
          type: boolean
          description: Serial means that the runs of a group go one at a time.
        steps:
          items:
            type: string
          type: array
          description: Steps names its steps, in order.
        delays_ms:
          additionalProperties:
            type: number
          type: object
          description: DelaysMS holds the delay of each step that has one, in milliseconds.
        pulled:
          items:
            type: string
          type: array
          description: Pulled names the steps that are left to workers.
      type: object
      required:
      - name
      - sources
      - events
      - serial
      - steps
      description: A Flow is a flow as a node has published it.
    FoundJob:
      properties:
        source:
          type: string
        key:
          type: string
        type:
          type: string
        ended_at:
          type: string
          format: date-time
        idempotency_key:
          type: string
        outcome:
          $ref: "#/components/schemas/JobOutcome"
        flows:
          items:
            type: string
          type: array
          description: Flows names the flows that it starts.
        dry_run:
          type: boolean
      type: object
      required:
      - source
      - key
      - type
      - outcome
      - flows
      - dry_run
      description: A FoundJob is a job that a provider has, and what became of it.
    GeneratedToken:
      properties:
        token:
          type: string
      type: object
      required:
      - token
      description: A GeneratedToken is the admin token of servers that were given none.
    GroupHead:
      properties:
        source:
          type: string
        key:
          type: string
        state:
          $ref: "#/components/schemas/State"
      type: object
      required:
      - source
      - key
      - state
      description: A GroupHead is the first run of a serial flow's group.
    ImportRequest:
      properties:
        source:
          type: string
        keys:
          items:
            type: string
          type: array
      additionalProperties: false
      type: object
      required:
      - source
      - keys
      description: An ImportRequest holds keys for one source. They are written in one commit, so send a few thousand at a time.
    Imported:
      properties:
        imported:
          type: integer
        known:
          type: integer
          description: Known counts the keys that the source had already. They are left as they are.
      type: object
      required:
      - imported
      - known
      description: Imported counts the keys of an import.
    IncidentKind:
      type: string
      enum:
      - dead_runs
      - conflicts
      - bad_signatures
      description: An IncidentKind is a kind of trouble that alerts are raised for. Alerts' own runs and conflicts do not count.
    Incidents:
      properties:
        count:
          type: integer
        keys:
          items:
            type: string
          type: array
          description: Keys names up to ten of the newest events that are concerned.
      type: object
      required:
      - count
      description: Incidents is the answer to an IncidentsRequest.
    Input:
      properties:
        source:
          type: string
        key:
          type: string
        type:
          type: string
        origin:
          $ref: "#/components/schemas/Origin"
        received_at:
          type: string
          format: date-time
        labels:
          additionalProperties:
            type: string
          type: object
        content_type:
          type: string
        headers:
          additionalProperties:
            type: string
          type: object
        body_base64:
          type: string
          contentEncoding: base64
          description: Body is the exact bytes.
      type: object
      required:
      - source
      - key
      - type
      - origin
      - received_at
      description: An Input is an event as its steps get it.
    Job:
      properties:
        source:
          type: string
          description: Source may be left open in a request, if only one source is possible.
        id:
          type: string
      type: object
      required:
      - source
      - id
      description: A Job names a job, by the provider's id or by the application's own.
    JobOutcome:
      type: string
      enum:
      - missing
      - accepted
      - duplicate
      - refreshed
      - unchanged
      description: "A JobOutcome says what became of a job that was found.\n- missing: A dry run would accept it.\n- unchanged: A refresh found the type and the body as they were."
    JobStatus:
      type: string
      enum:
      - waiting
      - overdue
      - working
      - done
      - failed
      - stuck
      description: "A JobStatus says in a word how far a job has got.\n- waiting: It has not ended.\n- overdue: It has not ended, and its deadline has passed.\n- working: It has ended well, and a run is unfinished.\n- done: Its runs are done.\n- failed: The provider says that it has failed or was canceled.\n- stuck: A run is dead or was skipped, or the source has flows and none took the job."
    ListedRun:
      properties:
        source:
          type: string
        key:
          type: string
        flow:
          type: string
        step:
          type: string
          description: Step is known only in a dry run.
        state:
          $ref: "#/components/schemas/State"
          description: State is empty if a replay's flow has never run for the event.
      type: object
      required:
      - source
      - key
      - flow
      description: A ListedRun is a run as it was when a change counted it.
    LoginLink:
      properties:
        url:
          type: string
          description: URL starts with the console's URL as the server knows it.
        expires_at:
          type: string
          format: date-time
      type: object
      required:
      - url
      - expires_at
      description: A LoginLink starts one session, with the name and the rights of whoever asked for it.
    LoginRequest:
      properties:
        lifetime:
          $ref: "#/components/schemas/Duration"
          description: Lifetime is how long the link may wait to be used, up to a day. The default is 15 minutes.
      additionalProperties: false
      type: object
      description: A LoginRequest asks for a link that logs in to the console.
    Node:
      properties:
        seen_at:
          type: string
          format: date-time
          description: SeenAt is the time of its last heartbeat.
        silent:
          type: boolean
          description: Silent means that it has missed a heartbeat, and may have been killed.
      type: object
      required:
      - seen_at
      - silent
      description: A Node is a running server.
    Origin:
      type: string
      enum:
      - webhook
      - reconcile
      - import
      - alert
      - app
      description: "An Origin says how an event came in.\n- reconcile: The reconciler fetched it from the provider.\n- import: It is a key alone, with no type and no body.\n- app: The application published it."
    Outcome:
      type: string
      enum:
      - done
      - failed
      - dead
      - cut_off
      - snoozed
      description: "An Outcome says how an attempt ended.\n- failed: The step will be tried again.\n- cut_off: It was interrupted, through no fault of the step's."
    Pace:
      properties:
        flow:
          type: string
        step:
          type: string
        done:
          type: integer
          description: Done counts the successful attempts of the last hour.
        failed:
          type: integer
          description: Failed counts the failed attempts of the last hour.
        usual_ms:
          type: number
          description: UsualMS is how long a successful attempt takes in the median minute of the step's latest work.
      type: object
      required:
      - flow
      - step
      - done
      - failed
      - usual_ms
      description: A Pace says how one step has been doing lately, on all nodes.
    PaceList:
      properties:
        paces:
          items:
            $ref: "#/components/schemas/Pace"
          type: array
      type: object
      required:
      - paces
      description: A PaceList holds the pace of each step that has made an attempt.
    PassedOver:
      properties:
        known:
          type: integer
        unfinished:
          type: integer
        earlier:
          type: integer
          description: Earlier counts those that ended before the time that was asked for.
        no_webhook:
          type: integer
        foreign:
          type: integer
          description: Foreign counts those of another deployment.
        unwanted:
          type: integer
          description: Unwanted counts those of a type that no flow takes.
        unreadable:
          type: integer
      type: object
      required:
      - known
      - unfinished
      - earlier
      - no_webhook
      - foreign
      - unwanted
      - unreadable
      description: PassedOver counts the listed jobs that were not accepted, by reason.
    PastChange:
      properties:
        flow:
          type: string
        change:
          type: string
          description: Change is the id of the change.
        at:
          type: string
          format: date-time
        verb:
          $ref: "#/components/schemas/Verb"
        by:
          type: string
          description: By names who made the change, as the audit does. It is empty for a change that is older than the audit.
        step:
          type: string
          description: Step is the one that the run was at. It is empty if the flow had never run.
        outputs:
          additionalProperties:
            description: Any JSON.
          type: object
          description: Outputs holds the outputs that a replay removed.
      type: object
      required:
      - flow
      - change
      - at
      - verb
      - step
      description: A PastChange is a retry, replay or skip that one run has had.
    Pause:
      properties:
        flow:
          type: string
        step:
          type: string
        since:
          type: string
          format: date-time
        reason:
          type: string
      type: object
      required:
      - flow
      - step
      - since
      description: A Pause keeps the runs in its scope from being tried.
    PauseRequest:
      properties:
        flow:
          type: string
        step:
          type: string
        all:
          type: boolean
        reason:
          type: string
          description: Reason is shown with the pause.
      additionalProperties: false
      type: object
      description: A PauseRequest names a flow, with or without one of its steps, or says all.
    Paused:
      properties:
        flow:
          type: string
        step:
          type: string
        paused:
          type: boolean
        lifted:
          type: integer
          description: Lifted is how many pauses a resume has lifted.
      type: object
      required:
      - flow
      - step
      - paused
      description: Paused is the answer to a pause or a resume.
    Problem:
      properties:
        id:
          type: string
          description: ID selects these runs in a filter.
        flow:
          type: string
        step:
          type: string
        error:
          type: string
          description: Error is that of the newest run.
        runs:
          type: integer
        dead:
          type: integer
          description: Dead is how many of the runs are dead. The others will be tried again.
        holds_up:
          type: integer
          description: HoldsUp is set if the step is down, and this is its present error. It counts all the runs that wait for the step to come back, including those that have not been tried.
        paused:
          type: boolean
          description: Paused means that the runs are not tried again until their step is resumed.
        since:
          type: string
          format: date-time
          description: Since is when the first of its attempts began.
        last_at:
          type: string
          format: date-time
          description: LastAt is when the last of its attempts began.
        keys:
          items:
            type: string
          type: array
          description: Keys names up to five of the newest events.
      type: object
      required:
      - id
      - flow
      - step
      - error
      - runs
      - dead
      - since
      - last_at
      - keys
      description: A Problem is the failing or dead runs of one step that have one kind of error.
    ProblemList:
      properties:
        problems:
          items:
            $ref: "#/components/schemas/Problem"
          type: array
      type: object
      required:
      - problems
      description: A ProblemList holds the largest problems, those that concern the most runs first.
    Progress:
      properties:
        status:
          $ref: "#/components/schemas/JobStatus"
        final:
          type: boolean
          description: Final is true once the job has ended and none of its runs is waiting or running.
        try:
          type: integer
          description: Try counts from 1, and rises with each call of Again.
        step:
          type: string
          description: Step is the one that a run is at, or is stuck at.
        key:
          type: string
          description: Key is that of the job's event, once the job has ended.
        files:
          items:
            $ref: "#/components/schemas/EnvelopeFile"
          type: array
          description: Files holds the files that have been saved so far, with fresh links.
        error:
          type: string
          description: Error is the provider's code for a job that has failed, or says why one is stuck.
      type: object
      required:
      - status
      - final
      - try
      - files
      description: Progress says how far the present try of an expectation has got.
    PublishRequest:
      properties:
        source:
          type: string
          description: Source names a source of the provider app.
        key:
          type: string
        type:
          type: string
        body:
          description: Body is any JSON, and is kept as it is written. The default is {}.
        labels:
          additionalProperties:
            type: string
          type: object
      additionalProperties: false
      type: object
      required:
      - source
      - key
      - type
      description: A PublishRequest is one of the application's own events.
    Published:
      properties:
        source:
          type: string
        key:
          type: string
          description: Key is the key as it is stored.
        fresh:
          type: boolean
          description: Fresh is false if the key was known already, and no work was started.
      type: object
      required:
      - source
      - key
      - fresh
      description: Published says that an event is on disk.
    Received:
      properties:
        at:
          additionalProperties:
            type: string
            format: date-time
          type: object
          description: At holds, for each of the keys that the source has, when it was first received.
      type: object
      required:
      - at
      description: Received is the answer to a ReceivedRequest.
    ReconcilePass:
      properties:
        source:
          type: string
        at:
          type: string
          format: date-time
          description: At is when the pass ended. It is not set before the first has.
        complete_at:
          type: string
          format: date-time
          description: CompleteAt is when the last complete pass ended.
        seen:
          type: integer
          description: Seen counts the jobs that it read in the provider's list.
        accepted:
          type: integer
          description: Accepted counts the jobs that became events.
        pending:
          type: integer
          description: Pending counts the jobs that it will look at again.
        foreign:
          type: integer
          description: "Foreign counts the jobs that it passed over as another deployment's: Replicate's by their webhook's URL, and Sume's by their idempotency key."
        failures:
          type: integer
          description: Failures counts the passes in a row that have failed.
        error:
          type: string
          description: Error says why the pass failed or, with no failures, that it had to leave some jobs unread.
      type: object
      required:
      - source
      - seen
      - accepted
      - pending
      - foreign
      - failures
      description: A ReconcilePass says how the last pass of a source's reconciler went.
    ReconcileReport:
      properties:
        provider:
          type: string
        noun:
          type: string
          description: Noun is the provider's word for a job, such as "event" or "delivery".
        seen:
          type: integer
          description: Seen counts the jobs in the provider's list.
        accepted:
          type: integer
          description: Accepted counts the listed jobs that became events or, in a dry run, would.
        passed_over:
          $ref: "#/components/schemas/PassedOver"
        lost:
          type: string
          description: Lost says what the provider no longer has, if anything is known to be lost.
        found:
          items:
            $ref: "#/components/schemas/FoundJob"
          type: array
          description: Found holds the jobs that were offered to the store, or would be.
      type: object
      required:
      - provider
      - noun
      - seen
      - accepted
      - passed_over
      description: A ReconcileReport says what was read from a provider, and what became of it.
    ReconcileRequest:
      properties:
        source:
          type: string
          description: Source may be left out if only one source has a provider that can be asked.
        key:
          type: string
          description: Key is the id of the one job to ask for.
        since:
          $ref: "#/components/schemas/When"
          description: Since takes the jobs that have ended at that time or later.
        refresh:
          type: boolean
          description: Refresh gives a key that is known its present type and body, and starts nothing.
        dry_run:
          type: boolean
          description: DryRun finds the jobs and changes nothing.
        no_flows:
          type: boolean
          description: NoFlows accepts the keys and starts no flow.
      additionalProperties: false
      type: object
      description: A ReconcileRequest asks a source's provider for what the store lacks. It names one job, or a time, or neither to read as far back as a server's next pass would.
    Rejection:
      properties:
        at:
          type: string
          format: date-time
        source:
          type: string
          description: Source is empty if no source has the request's path.
        status:
          type: integer
        cause:
          type: string
        sender:
          type: string
          description: Sender is a network address.
        count:
          type: integer
      type: object
      required:
      - at
      - source
      - status
      - cause
      - sender
      - count
      description: A Rejection is the requests that were refused for one kind of cause. It describes the last of them, and its texts come from strangers.
    RejectionList:
      properties:
        rejections:
          items:
            $ref: "#/components/schemas/Rejection"
          type: array
      type: object
      required:
      - rejections
      description: A RejectionList holds the causes of rejections of the last 30 days.
    Renewal:
      properties:
        lease:
          type: string
      additionalProperties: false
      type: object
      required:
      - lease
      description: A Renewal makes a task's lease last for 20 seconds from now.
    Report:
      properties:
        id:
          type: string
          description: ID names the change. A dry run has none.
        verb:
          $ref: "#/components/schemas/Verb"
        dry_run:
          type: boolean
        runs:
          type: integer
          description: Runs is how many runs have been changed, or would be.
        passed_over:
          additionalProperties:
            type: integer
          type: object
          description: PassedOver counts what was selected and left alone, by reason.
        left:
          type: integer
          description: Left is how many runs a change that is under way has yet to look at.
        resumed:
          type: boolean
          description: Resumed means that the same replay had been interrupted, and this is the report of that one.
        listed:
          items:
            $ref: "#/components/schemas/ListedRun"
          type: array
          description: Listed holds the runs of a dry run that asked for them, or the newest ten that a change has yet to look at.
      type: object
      required:
      - verb
      - dry_run
      - runs
      - passed_over
      description: A Report says what a change did, or would do.
    ResumeRequest:
      properties:
        flow:
          type: string
        step:
          type: string
        all:
          type: boolean
        only:
          type: boolean
          description: Only lifts the pause of exactly this scope, and leaves those within it and around it.
      additionalProperties: false
      type: object
      description: A ResumeRequest names a flow, with or without one of its steps, or says all.
    Run:
      properties:
        flow:
          type: string
        step:
          type: string
        state:
          $ref: "#/components/schemas/State"
        since:
          type: string
          format: date-time
          description: Since is when the run came to its step, or ended.
        due_at:
          type: string
          format: date-time
          description: DueAt is when a waiting run is next tried.
        waits_for:
          $ref: "#/components/schemas/WaitReason"
          description: WaitsFor is empty if the run waits only for a worker or for its next try.
        group:
          type: string
          description: Group is the run's value of its flow's serial.
        behind:
          $ref: "#/components/schemas/GroupHead"
          description: Behind is the first run of the group, if this one waits for its turn.
        held_until:
          type: string
          format: date-time
          description: HeldUntil is when the run got its turn, if it had to wait for that.
        passed_over:
          items:
            type: string
          type: array
          description: PassedOver names the steps that were not done because their condition was false.
        error:
          type: string
          description: Error is that of the last attempt, if the run has not got past it.
        outputs:
          additionalProperties:
            description: Any JSON.
          type: object
          description: Outputs holds the output of each finished step, by name. A list leaves it out. That of a save step is a save.Output, whose schema is SaveOutput.
      type: object
      required:
      - flow
      - step
      - state
      - since
      description: A Run is the progress of one flow for one event.
    SaveOutput:
      properties:
        files:
          items:
            $ref: "#/components/schemas/SavedFile"
          type: array
          description: Files has an entry for each artifact, whichever attempt saved it.
      type: object
      required:
      - files
      description: Output is the step's output.
    SavedFile:
      properties:
        id:
          type: string
          description: ID is the artifact's.
        location:
          type: string
          description: Location is an absolute path, or s3://bucket/key.
        content_type:
          type: string
        size_bytes:
          type: integer
        sha256:
          type: string
          description: SHA256 is the file's checksum, in lower-case hex.
        type:
          type: string
          description: "Type is what the provider says, or else follows from the content: \"image\", \"video\", \"audio\", \"model\" or \"file\"."
        stage:
          type: string
          description: Stage is set if the provider marks the file as a by-product, such as a "poster".
        url:
          type: string
          description: URL is set if Config.Link or Config.PublicURL is. A link is signed anew when the output is read.
      type: object
      required:
      - id
      - location
      - content_type
      - size_bytes
      - sha256
      - type
      - stage
      description: A File is an artifact that has been saved.
    Seconds:
      oneOf:
      - type: string
      - type: number
      description: A duration such as 30s or 2m, or a number of seconds.
    SecretUse:
      properties:
        source:
          type: string
        position:
          type: integer
          description: Position is the secret's place in the source's list, from 1.
        matched_at:
          type: string
          format: date-time
      type: object
      required:
      - source
      - position
      description: A SecretUse says when one of a source's secrets last signed a delivery.
    State:
      type: string
      enum:
      - waiting
      - running
      - done
      - dead
      - skipped
      description: "A State is the state of a run.\n- dead: It has failed for good, and waits for an operator."
    Status:
      properties:
        events:
          type: integer
        duplicates:
          type: integer
        conflicts:
          type: integer
        runs:
          additionalProperties:
            type: integer
          type: object
          description: Runs counts runs by state.
        nodes:
          type: integer
          description: Nodes is how many servers are running.
        steps:
          items:
            $ref: "#/components/schemas/Step"
          type: array
          description: Steps holds every step that is published or has runs, by flow, and in each flow's own order.
        pauses:
          items:
            $ref: "#/components/schemas/Pause"
          type: array
        reconcile:
          items:
            $ref: "#/components/schemas/ReconcilePass"
          type: array
          description: Reconcile holds the last pass of each source that is reconciled.
        stuck_groups:
          items:
            $ref: "#/components/schemas/StuckGroup"
          type: array
          description: StuckGroups holds the oldest 100 groups of serial flows that a dead run holds up.
        changes:
          items:
            $ref: "#/components/schemas/Report"
          type: array
          description: Changes holds the retries, replays and skips that are under way.
        destinations:
          items:
            $ref: "#/components/schemas/Destination"
          type: array
          description: Destinations holds the folders and buckets that have any saved files.
        notes:
          items:
            type: string
          type: array
          description: Notes says what else an operator should know, in a sentence each.
        secrets:
          items:
            $ref: "#/components/schemas/SecretUse"
          type: array
        clearing_pending:
          type: boolean
          description: ClearingPending says that erased bytes are still in an SQLite store's file or its write-ahead log.
      type: object
      required:
      - events
      - duplicates
      - conflicts
      - runs
      - nodes
      - steps
      - pauses
      - reconcile
      - stuck_groups
      - changes
      - destinations
      - notes
      - secrets
      - clearing_pending
      description: Status is the state of a whole store.
    Step:
      properties:
        flow:
          type: string
        step:
          type: string
        waiting:
          type: integer
          description: Waiting includes the runs that are delayed or held.
        running:
          type: integer
        dead:
          type: integer
        delayed:
          type: integer
          description: Delayed counts the runs that are waiting out a delay or a snooze.
        held:
          type: integer
          description: Held counts the runs that are waiting for their turn in a group.
        waiting_since:
          type: string
          format: date-time
          description: WaitingSince is when the oldest unfinished run came to this step. Delayed and held runs do not count.
        paused:
          type: boolean
        down:
          type: boolean
          description: Down means that the step's target has an outage, and is only being probed.
        unknown:
          type: boolean
          description: Unknown means that no node has this step, so its runs wait until one does.
        pulled:
          type: boolean
          description: Pulled means that the step is left to workers.
        worker:
          type: string
          description: Worker is the last worker to ask for a pulled step's work.
        worker_asked_at:
          type: string
          format: date-time
        no_worker:
          type: boolean
          description: NoWorker means that a pulled step has runs to be worked, and no worker has asked for 30 seconds.
      type: object
      required:
      - flow
      - step
      - waiting
      - running
      - dead
      - delayed
      - held
      - paused
      - down
      - unknown
      description: A Step is the state of one step of one flow.
    Story:
      properties:
        source:
          type: string
        key:
          type: string
        type:
          type: string
        origin:
          $ref: "#/components/schemas/Origin"
        received_at:
          type: string
          format: date-time
        deliveries:
          type: integer
          description: "Deliveries counts the key's webhooks: the first, its duplicates and its conflicts."
        last_delivery_at:
          type: string
          format: date-time
        erased_at:
          type: string
          format: date-time
        labels:
          additionalProperties:
            type: string
          type: object
        runs:
          items:
            $ref: "#/components/schemas/Run"
          type: array
        conflicts:
          items:
            $ref: "#/components/schemas/Conflict"
          type: array
        has_body:
          type: boolean
          description: HasBody is false for an imported key, and once the body has been erased or retention has removed it.
        size_bytes:
          type: integer
        content_type:
          type: string
        headers:
          additionalProperties:
            type: string
          type: object
        attempts:
          items:
            $ref: "#/components/schemas/Attempt"
          type: array
          description: Attempts holds the latest 1,000, oldest first.
        expectation:
          $ref: "#/components/schemas/Expectation"
          description: Expectation is that of the event's job, if it has one.
        files:
          items:
            $ref: "#/components/schemas/EnvelopeFile"
          type: array
          description: Files holds the files that steps have saved, step by step. Their links, and those in the outputs, are fresh.
        body_base64:
          type: string
          contentEncoding: base64
          description: Body is the exact bytes, if the event still has them.
        timeline:
          items:
            $ref: "#/components/schemas/Entry"
          type: array
          description: Timeline holds all that has happened to the event, oldest first.
        about:
          $ref: "#/components/schemas/EventName"
          description: About names the job that an alert such as job.overdue is about, by its key or its expectation's id.
        history:
          items:
            $ref: "#/components/schemas/PastChange"
          type: array
          description: History holds the latest 200 changes to the event's runs, oldest first.
        conflict_bodies:
          items:
            type: string
          type: array
          description: ConflictBodies holds the types of the conflicts that still have a body.
        untried_flows:
          items:
            type: string
          type: array
          description: UntriedFlows names the flows that match the event and have not run for it.
        versions:
          additionalProperties:
            type: string
          type: object
          description: Versions holds a text for the run of each flow, which changes whenever the run is tried or changed.
        pauses:
          items:
            $ref: "#/components/schemas/Pause"
          type: array
        cluster:
          $ref: "#/components/schemas/Cluster"
      type: object
      required:
      - source
      - key
      - type
      - origin
      - received_at
      - deliveries
      - labels
      - runs
      - conflicts
      - has_body
      - size_bytes
      - attempts
      - files
      - timeline
      - history
      - conflict_bodies
      - untried_flows
      - versions
      - pauses
      - cluster
      description: A Story is all that is known of one event, read at one moment.
    StuckGroup:
      properties:
        flow:
          type: string
        group:
          type: string
        source:
          type: string
        key:
          type: string
        held:
          type: integer
          description: Held counts the runs behind the dead one.
      type: object
      required:
      - flow
      - group
      - source
      - key
      - held
      description: A StuckGroup is a group whose first run is dead. Its source and key name that run's event.
    Success:
      properties:
        lease:
          type: string
        output:
          description: "Output is the step's output: any JSON of up to 256 KiB. If it is too large, the lease stands."
      additionalProperties: false
      type: object
      required:
      - lease
      description: A Success says that a task is done. It is safe to send again.
    Task:
      properties:
        lease:
          type: string
          description: Lease is to be sent back as it came.
        attempt:
          type: integer
        idempotency_key:
          type: string
          description: IdempotencyKey is the same for every attempt at the same work.
        timeout:
          $ref: "#/components/schemas/Seconds"
          description: Timeout is the step's, in seconds, such as "600s". It is absent if the step has none.
        envelope:
          $ref: "#/components/schemas/Envelope"
        content_type:
          type: string
        body_base64:
          type: string
          contentEncoding: base64
          description: Body is the exact bytes, which the envelope's body is not.
        saves_files:
          type: boolean
          description: SavesFiles is set if the step takes files from its workers.
      type: object
      required:
      - lease
      - attempt
      - idempotency_key
      - envelope
      - content_type
      - body_base64
      description: A Task is one attempt of a step, for a worker to make.
    Tasks:
      properties:
        tasks:
          items:
            $ref: "#/components/schemas/Task"
          type: array
      type: object
      required:
      - tasks
      description: Tasks is the answer to a claim. It is empty if the wait is over, or the node is stopping.
    Verb:
      type: string
      enum:
      - retry
      - replay
      - skip
      description: A Verb is a change that an operator can make to runs.
    Verdict:
      properties:
        events:
          type: integer
        flaws:
          items:
            $ref: "#/components/schemas/Flaw"
          type: array
          description: Flaws holds the first 100 flaws.
        flaws_found:
          type: integer
      type: object
      required:
      - events
      - flaws
      - flaws_found
      description: A Verdict is what a check of the store has found.
    WaitReason:
      type: string
      enum:
      - delay
      - snooze
      - turn
      - context
      - node
      - rename
      description: "A WaitReason says why a waiting run is held back.\n- delay: Its step has a delay.\n- snooze: Its action has asked to be called again later.\n- turn: An earlier run of its group has not ended.\n- context: Its step needs the expectation of its job, which has not come.\n- node: The node that sent it to this step does not have the step.\n- rename: It has done a step that this one has replaced, and which may be the same."
    When:
      type: string
      description: How long ago, such as 24h or 7d, or a date or a time.
