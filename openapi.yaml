info:
  description: Who an A/B test's treatment helps, and whom to target.
  title: Liftgrove
  version: '1'
paths:
  /v1/models/{name}/versions/{version}/placebos:
    post:
      responses:
        '202':
          description: Accepted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobState'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PlaceboInput'
      summary: Count the false claims made when the arms are reshuffled
      tags:
      - audits
      parameters:
      - name: Idempotency-Key
        in: header
        schema:
          type: string
        description: For 24 hours, the same key and request give the same job or dataset.
      - name: Webhook-Url
        in: header
        schema:
          type: string
        description: Gets a signed POST when the job ends. The operator must have listed its host.
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    - in: path
      name: version
      required: true
      schema:
        type: string
        pattern: ^(?:[0-9]{1,9}|[A-Za-z][A-Za-z0-9._-]{0,99})$
  /v1/models/{name}/versions/{version}/placebos/{answer}:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Placebo'
        default:
          $ref: '#/components/responses/Problem'
      summary: How often an effect, a segment or a rule was claimed where there was none
      tags:
      - audits
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    - in: path
      name: version
      required: true
      schema:
        type: string
        pattern: ^(?:[0-9]{1,9}|[A-Za-z][A-Za-z0-9._-]{0,99})$
    - in: path
      name: answer
      required: true
      schema:
        type: string
        pattern: ^[0-9a-f]{32}$
  /v1/models/{name}/versions/{version}/stability:
    post:
      responses:
        '202':
          description: Accepted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobState'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/StabilityInput'
      summary: Refit with other seeds, and without the most extreme outcomes
      tags:
      - audits
      parameters:
      - name: Idempotency-Key
        in: header
        schema:
          type: string
        description: For 24 hours, the same key and request give the same job or dataset.
      - name: Webhook-Url
        in: header
        schema:
          type: string
        description: Gets a signed POST when the job ends. The operator must have listed its host.
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    - in: path
      name: version
      required: true
      schema:
        type: string
        pattern: ^(?:[0-9]{1,9}|[A-Za-z][A-Za-z0-9._-]{0,99})$
  /v1/models/{name}/versions/{version}/stability/{answer}:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Stability'
        default:
          $ref: '#/components/responses/Problem'
      summary: How much of the decision and its rule survived
      tags:
      - audits
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    - in: path
      name: version
      required: true
      schema:
        type: string
        pattern: ^(?:[0-9]{1,9}|[A-Za-z][A-Za-z0-9._-]{0,99})$
    - in: path
      name: answer
      required: true
      schema:
        type: string
        pattern: ^[0-9a-f]{32}$
  /v1/models/{name}/versions/{version}/validations:
    post:
      responses:
        '202':
          description: Accepted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobState'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ValidationInput'
      summary: Check the version and a policy against a later experiment
      tags:
      - audits
      parameters:
      - name: Idempotency-Key
        in: header
        schema:
          type: string
        description: For 24 hours, the same key and request give the same job or dataset.
      - name: Webhook-Url
        in: header
        schema:
          type: string
        description: Gets a signed POST when the job ends. The operator must have listed its host.
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    - in: path
      name: version
      required: true
      schema:
        type: string
        pattern: ^(?:[0-9]{1,9}|[A-Za-z][A-Za-z0-9._-]{0,99})$
  /v1/models/{name}/versions/{version}/validations/{answer}:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Validation'
        default:
          $ref: '#/components/responses/Problem'
      summary: Whether the effects and the policy's gain held in a later experiment
      tags:
      - audits
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    - in: path
      name: version
      required: true
      schema:
        type: string
        pattern: ^(?:[0-9]{1,9}|[A-Za-z][A-Za-z0-9._-]{0,99})$
    - in: path
      name: answer
      required: true
      schema:
        type: string
        pattern: ^[0-9a-f]{32}$
  /v1/models/{name}/versions/{version}/cates:
    get:
      parameters:
      - in: query
        name: offset
        description: Units to skip
        schema:
          type: integer
          default: 0
          minimum: 0
        required: false
      - in: query
        name: limit
        description: Units in a page of JSON
        schema:
          type: integer
          default: 1000
          minimum: 1
          maximum: 100000
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/CatePage'
            text/csv: {}
            application/vnd.apache.parquet: {}
        default:
          $ref: '#/components/responses/Problem'
      summary: 'Read each unit''s effects: in pages of JSON, or all at once as CSV or Parquet'
      tags:
      - cates
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    - in: path
      name: version
      required: true
      schema:
        type: string
        pattern: ^(?:[0-9]{1,9}|[A-Za-z][A-Za-z0-9._-]{0,99})$
  /v1/datasets:
    post:
      parameters:
      - in: query
        name: delimiter
        schema:
          type: string
          enum:
          - comma
          - semicolon
          - tab
          - pipe
          - space
          - colon
        required: false
      - in: query
        name: decimal
        schema:
          type: string
          enum:
          - point
          - comma
        required: false
      - in: query
        name: dates
        schema:
          type: string
          enum:
          - day_first
          - month_first
        required: false
      - in: query
        name: encoding
        schema:
          type: string
        required: false
      - in: query
        name: header_row
        schema:
          type: integer
          minimum: 1
          maximum: 200
        required: false
      - in: query
        name: sheet
        schema:
          type: string
        required: false
      - name: Idempotency-Key
        in: header
        schema:
          type: string
        description: For 24 hours, the same key and request give the same job or dataset.
      responses:
        '201':
          description: Created
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
        default:
          $ref: '#/components/responses/Problem'
      summary: Upload a table, as the body or as the one file of a form
      tags:
      - datasets
      requestBody:
        required: true
        description: CSV, TSV, xlsx, Parquet, Arrow, JSON or JSON Lines, plain or gzipped
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
          multipart/form-data:
            schema:
              type: object
              properties:
                data:
                  type: string
                  format: binary
              required:
              - data
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DatasetList'
        default:
          $ref: '#/components/responses/Problem'
      summary: List the datasets, newest first
      tags:
      - datasets
  /v1/datasets/{dataset}:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
        default:
          $ref: '#/components/responses/Problem'
      summary: Read a dataset's columns, and how its file was understood
      tags:
      - datasets
    parameters:
    - in: path
      name: dataset
      required: true
      schema:
        type: string
        pattern: ^[0-9a-f]{32}$
    delete:
      responses:
        '204':
          description: No Content
        default:
          $ref: '#/components/responses/Problem'
      summary: Erase a dataset, and its units in every version that was fitted to it
      tags:
      - datasets
  /v1/models/{name}/versions/{version}/robustness:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Robustness'
        default:
          $ref: '#/components/responses/Problem'
      summary: How far the average effect moves when the model is split on each feature
      tags:
      - findings
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    - in: path
      name: version
      required: true
      schema:
        type: string
        pattern: ^(?:[0-9]{1,9}|[A-Za-z][A-Za-z0-9._-]{0,99})$
  /v1/models/{name}/versions/{version}/subgroups:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Subgroups'
        default:
          $ref: '#/components/responses/Problem'
      summary: Subgroups found on one half of the units and measured on the other
      tags:
      - findings
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    - in: path
      name: version
      required: true
      schema:
        type: string
        pattern: ^(?:[0-9]{1,9}|[A-Za-z][A-Za-z0-9._-]{0,99})$
    post:
      responses:
        '202':
          description: Accepted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobState'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SubgroupOptionsInput'
      summary: Grow the honest tree again with other settings
      tags:
      - findings
      parameters:
      - name: Idempotency-Key
        in: header
        schema:
          type: string
        description: For 24 hours, the same key and request give the same job or dataset.
      - name: Webhook-Url
        in: header
        schema:
          type: string
        description: Gets a signed POST when the job ends. The operator must have listed its host.
  /v1/models/{name}/versions/{version}/heterogeneity:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Heterogeneity'
        default:
          $ref: '#/components/responses/Problem'
      summary: Whether the effect varies, and with what
      tags:
      - findings
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    - in: path
      name: version
      required: true
      schema:
        type: string
        pattern: ^(?:[0-9]{1,9}|[A-Za-z][A-Za-z0-9._-]{0,99})$
  /v1/models/{name}/versions/{version}/segments:
    post:
      responses:
        '202':
          description: Accepted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobState'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SegmentQuestionInput'
      summary: Measure the effect in segments that you define
      tags:
      - findings
      parameters:
      - name: Idempotency-Key
        in: header
        schema:
          type: string
        description: For 24 hours, the same key and request give the same job or dataset.
      - name: Webhook-Url
        in: header
        schema:
          type: string
        description: Gets a signed POST when the job ends. The operator must have listed its host.
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    - in: path
      name: version
      required: true
      schema:
        type: string
        pattern: ^(?:[0-9]{1,9}|[A-Za-z][A-Za-z0-9._-]{0,99})$
  /v1/models/{name}/versions/{version}/rankings:
    post:
      responses:
        '202':
          description: Accepted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobState'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RankingQuestionInput'
      summary: Test whether one feature sorts units by their effect
      tags:
      - findings
      parameters:
      - name: Idempotency-Key
        in: header
        schema:
          type: string
        description: For 24 hours, the same key and request give the same job or dataset.
      - name: Webhook-Url
        in: header
        schema:
          type: string
        description: Gets a signed POST when the job ends. The operator must have listed its host.
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    - in: path
      name: version
      required: true
      schema:
        type: string
        pattern: ^(?:[0-9]{1,9}|[A-Za-z][A-Za-z0-9._-]{0,99})$
  /v1/models/{name}/versions/{version}/projections:
    post:
      responses:
        '202':
          description: Accepted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobState'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ProjectionQuestionInput'
      summary: Summarise the effect by a line in chosen features
      tags:
      - findings
      parameters:
      - name: Idempotency-Key
        in: header
        schema:
          type: string
        description: For 24 hours, the same key and request give the same job or dataset.
      - name: Webhook-Url
        in: header
        schema:
          type: string
        description: Gets a signed POST when the job ends. The operator must have listed its host.
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    - in: path
      name: version
      required: true
      schema:
        type: string
        pattern: ^(?:[0-9]{1,9}|[A-Za-z][A-Za-z0-9._-]{0,99})$
  /v1/models/{name}/versions/{version}/differences:
    post:
      responses:
        '202':
          description: Accepted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobState'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DifferenceQuestionInput'
      summary: Compare groups' outcomes, with errors for a finite population
      tags:
      - findings
      parameters:
      - name: Idempotency-Key
        in: header
        schema:
          type: string
        description: For 24 hours, the same key and request give the same job or dataset.
      - name: Webhook-Url
        in: header
        schema:
          type: string
        description: Gets a signed POST when the job ends. The operator must have listed its host.
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    - in: path
      name: version
      required: true
      schema:
        type: string
        pattern: ^(?:[0-9]{1,9}|[A-Za-z][A-Za-z0-9._-]{0,99})$
  /v1/models/{name}/versions/{version}/trees:
    post:
      responses:
        '202':
          description: Accepted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobState'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/TreeQuestionInput'
      summary: Fit the five tree approaches and compare them with the forest and a regression
      tags:
      - findings
      parameters:
      - name: Idempotency-Key
        in: header
        schema:
          type: string
        description: For 24 hours, the same key and request give the same job or dataset.
      - name: Webhook-Url
        in: header
        schema:
          type: string
        description: Gets a signed POST when the job ends. The operator must have listed its host.
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    - in: path
      name: version
      required: true
      schema:
        type: string
        pattern: ^(?:[0-9]{1,9}|[A-Za-z][A-Za-z0-9._-]{0,99})$
  /v1/models/{name}/versions/{version}/segments/{answer}:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Segments'
        default:
          $ref: '#/components/responses/Problem'
      summary: Effects in your own segments
      tags:
      - findings
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    - in: path
      name: version
      required: true
      schema:
        type: string
        pattern: ^(?:[0-9]{1,9}|[A-Za-z][A-Za-z0-9._-]{0,99})$
    - in: path
      name: answer
      required: true
      schema:
        type: string
        pattern: ^[0-9a-f]{32}$
  /v1/models/{name}/versions/{version}/rankings/{answer}:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FeatureRanking'
        default:
          $ref: '#/components/responses/Problem'
      summary: RATE and its curve for one feature
      tags:
      - findings
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    - in: path
      name: version
      required: true
      schema:
        type: string
        pattern: ^(?:[0-9]{1,9}|[A-Za-z][A-Za-z0-9._-]{0,99})$
    - in: path
      name: answer
      required: true
      schema:
        type: string
        pattern: ^[0-9a-f]{32}$
  /v1/models/{name}/versions/{version}/projections/{answer}:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FeatureProjection'
        default:
          $ref: '#/components/responses/Problem'
      summary: The effect's linear projection on chosen features
      tags:
      - findings
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    - in: path
      name: version
      required: true
      schema:
        type: string
        pattern: ^(?:[0-9]{1,9}|[A-Za-z][A-Za-z0-9._-]{0,99})$
    - in: path
      name: answer
      required: true
      schema:
        type: string
        pattern: ^[0-9a-f]{32}$
  /v1/models/{name}/versions/{version}/differences/{answer}:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Differences'
        default:
          $ref: '#/components/responses/Problem'
      summary: Descriptive differences between groups
      tags:
      - findings
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    - in: path
      name: version
      required: true
      schema:
        type: string
        pattern: ^(?:[0-9]{1,9}|[A-Za-z][A-Za-z0-9._-]{0,99})$
    - in: path
      name: answer
      required: true
      schema:
        type: string
        pattern: ^[0-9a-f]{32}$
  /v1/models/{name}/versions/{version}/subgroups/{answer}:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Subgroups'
        default:
          $ref: '#/components/responses/Problem'
      summary: Honest subgroups with your own settings
      tags:
      - findings
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    - in: path
      name: version
      required: true
      schema:
        type: string
        pattern: ^(?:[0-9]{1,9}|[A-Za-z][A-Za-z0-9._-]{0,99})$
    - in: path
      name: answer
      required: true
      schema:
        type: string
        pattern: ^[0-9a-f]{32}$
  /v1/models/{name}/versions/{version}/trees/{answer}:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TreeComparison'
        default:
          $ref: '#/components/responses/Problem'
      summary: The tree approaches, compared on held-out units
      tags:
      - findings
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    - in: path
      name: version
      required: true
      schema:
        type: string
        pattern: ^(?:[0-9]{1,9}|[A-Za-z][A-Za-z0-9._-]{0,99})$
    - in: path
      name: answer
      required: true
      schema:
        type: string
        pattern: ^[0-9a-f]{32}$
  /:
    get:
      responses:
        '200':
          description: OK
          content:
            text/html: {}
        default:
          $ref: '#/components/responses/Problem'
      summary: List the models and their readouts
      tags:
      - index
  /v1/jobs/{job}:
    get:
      parameters:
      - in: query
        name: wait
        description: Seconds to wait for the end, of which 300 count
        schema:
          type: number
          default: 0.0
          minimum: 0.0
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobState'
        default:
          $ref: '#/components/responses/Problem'
      summary: Read a job, or wait for it to end
      tags:
      - jobs
    parameters:
    - in: path
      name: job
      required: true
      schema:
        type: string
        pattern: ^[0-9a-f]{32}$
    delete:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobState'
        default:
          $ref: '#/components/responses/Problem'
      summary: Cancel a queued or running job
      tags:
      - jobs
  /metrics:
    get:
      responses:
        '200':
          description: OK
          content:
            text/plain: {}
        default:
          $ref: '#/components/responses/Problem'
      summary: Metrics for Prometheus
      tags:
      - metrics
  /v1/models:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Models'
        default:
          $ref: '#/components/responses/Problem'
      summary: List the models
      tags:
      - models
  /v1/models/{name}:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
        default:
          $ref: '#/components/responses/Problem'
      summary: Read a model's version numbers and aliases
      tags:
      - models
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    delete:
      responses:
        '204':
          description: No Content
        default:
          $ref: '#/components/responses/Problem'
      summary: Erase a model's versions, results and aliases
      tags:
      - models
  /v1/models/{name}/versions:
    post:
      responses:
        '202':
          description: Accepted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobState'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SpecInput'
      summary: Fit a new version
      tags:
      - models
      parameters:
      - name: Idempotency-Key
        in: header
        schema:
          type: string
        description: For 24 hours, the same key and request give the same job or dataset.
      - name: Webhook-Url
        in: header
        schema:
          type: string
        description: Gets a signed POST when the job ends. The operator must have listed its host.
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Versions'
        default:
          $ref: '#/components/responses/Problem'
      summary: List a model's versions
      tags:
      - models
  /v1/models/{name}/versions/{version}:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Version'
        default:
          $ref: '#/components/responses/Problem'
      summary: Read a version's spec, health and average effects
      tags:
      - models
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    - in: path
      name: version
      required: true
      schema:
        type: string
        pattern: ^(?:[0-9]{1,9}|[A-Za-z][A-Za-z0-9._-]{0,99})$
    delete:
      responses:
        '204':
          description: No Content
        default:
          $ref: '#/components/responses/Problem'
      summary: Erase a version that no alias points to
      tags:
      - models
  /v1/models/{name}/aliases/{alias}:
    put:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Alias'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AliasInput'
      summary: Point an alias at a version
      tags:
      - models
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    - in: path
      name: alias
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z][A-Za-z0-9._-]{0,99}$
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Alias'
        default:
          $ref: '#/components/responses/Problem'
      summary: Read where an alias points
      tags:
      - models
    delete:
      responses:
        '204':
          description: No Content
        default:
          $ref: '#/components/responses/Problem'
      summary: Remove an alias
      tags:
      - models
  /v1/models/{name}/versions/{version}/policies:
    post:
      responses:
        '202':
          description: Accepted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobState'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PolicyQueryInput'
      summary: Find a rule, rank units or measure your own rule
      tags:
      - policies
      parameters:
      - name: Idempotency-Key
        in: header
        schema:
          type: string
        description: For 24 hours, the same key and request give the same job or dataset.
      - name: Webhook-Url
        in: header
        schema:
          type: string
        description: Gets a signed POST when the job ends. The operator must have listed its host.
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    - in: path
      name: version
      required: true
      schema:
        type: string
        pattern: ^(?:[0-9]{1,9}|[A-Za-z][A-Za-z0-9._-]{0,99})$
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PolicyList'
        default:
          $ref: '#/components/responses/Problem'
      summary: Every policy that has been measured on this version
      tags:
      - policies
  /v1/models/{name}/versions/{version}/policies/{policy}:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Policy'
        default:
          $ref: '#/components/responses/Problem'
      summary: A policy's rules, and what they gain on units that did not choose them
      tags:
      - policies
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    - in: path
      name: version
      required: true
      schema:
        type: string
        pattern: ^(?:[0-9]{1,9}|[A-Za-z][A-Za-z0-9._-]{0,99})$
    - in: path
      name: policy
      required: true
      schema:
        type: string
        pattern: ^[0-9a-f]{32}$
  /v1/models/{name}/versions/{version}/policies/{policy}/export:
    get:
      parameters:
      - in: query
        name: format
        schema:
          type: string
          default: json
          enum:
          - text
          - json
          - sql
          - growthbook
          - flagd
          - launchdarkly
          - unleash
        required: false
      - in: query
        name: attributes
        description: A JSON object from columns to the target's attributes.
        schema:
          type: string
        required: false
      - in: query
        name: flag
        description: The flag's key.
        schema:
          type: string
          default: liftgrove-policy
          pattern: \A[A-Za-z0-9][\w.-]{0,99}\Z
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
            text/plain: {}
        default:
          $ref: '#/components/responses/Problem'
      summary: A policy as words, JSON, SQL or a feature flag
      tags:
      - policies
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    - in: path
      name: version
      required: true
      schema:
        type: string
        pattern: ^(?:[0-9]{1,9}|[A-Za-z][A-Za-z0-9._-]{0,99})$
    - in: path
      name: policy
      required: true
      schema:
        type: string
        pattern: ^[0-9a-f]{32}$
  /v1/models/{name}/versions/{version}/predictions:
    post:
      parameters:
      - in: query
        name: delimiter
        schema:
          type: string
          enum:
          - comma
          - semicolon
          - tab
          - pipe
          - space
          - colon
        required: false
      - in: query
        name: decimal
        schema:
          type: string
          enum:
          - point
          - comma
        required: false
      - in: query
        name: dates
        schema:
          type: string
          enum:
          - day_first
          - month_first
        required: false
      - in: query
        name: encoding
        schema:
          type: string
        required: false
      - in: query
        name: header_row
        schema:
          type: integer
          minimum: 1
          maximum: 200
        required: false
      - in: query
        name: sheet
        schema:
          type: string
        required: false
      - in: query
        name: policy
        description: A policy's id
        schema:
          type:
          - string
          - 'null'
          default: null
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Predictions'
            text/csv: {}
            application/vnd.apache.parquet: {}
        default:
          $ref: '#/components/responses/Problem'
      summary: Predict effects for units given as JSON, or as a table in any form that a dataset may have
      tags:
      - predictions
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PredictionRequest'
          text/csv:
            schema:
              type: string
              format: binary
          application/vnd.apache.parquet:
            schema:
              type: string
              format: binary
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    - in: path
      name: version
      required: true
      schema:
        type: string
        pattern: ^(?:[0-9]{1,9}|[A-Za-z][A-Za-z0-9._-]{0,99})$
  /healthz:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ServiceStatus'
        default:
          $ref: '#/components/responses/Problem'
      summary: This API process answers, with its kernels loaded
      tags:
      - probes
  /readyz:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ServiceStatus'
        default:
          $ref: '#/components/responses/Problem'
      summary: The store and Redis answer, and every queue has a worker with its kernels loaded
      tags:
      - probes
  /v1/readouts:
    post:
      parameters:
      - in: query
        name: delimiter
        schema:
          type: string
          enum:
          - comma
          - semicolon
          - tab
          - pipe
          - space
          - colon
        required: false
      - in: query
        name: decimal
        schema:
          type: string
          enum:
          - point
          - comma
        required: false
      - in: query
        name: dates
        schema:
          type: string
          enum:
          - day_first
          - month_first
        required: false
      - in: query
        name: encoding
        schema:
          type: string
        required: false
      - in: query
        name: header_row
        schema:
          type: integer
          minimum: 1
          maximum: 200
        required: false
      - in: query
        name: sheet
        schema:
          type: string
        required: false
      - name: Idempotency-Key
        in: header
        schema:
          type: string
        description: For 24 hours, the same key and request give the same job or dataset.
      - name: Webhook-Url
        in: header
        schema:
          type: string
        description: Gets a signed POST when the job ends. The operator must have listed its host.
      responses:
        '202':
          description: Accepted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobState'
        default:
          $ref: '#/components/responses/Problem'
      summary: Upload a table, fit a version to it and decide, in one call
      tags:
      - readouts
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              properties:
                data:
                  type: string
                  format: binary
                spec:
                  type: string
                  description: A spec as JSON, without `dataset`
                model:
                  type: string
                  description: The model to add to. By default, a new one
              required:
              - data
              - spec
  /v1/models/{name}/versions/{version}/readout:
    get:
      parameters:
      - in: query
        name: format
        description: Overrides `Accept`
        schema:
          type: string
          enum:
          - json
          - html
          - markdown
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Readout'
            text/html: {}
            text/markdown: {}
        default:
          $ref: '#/components/responses/Problem'
      summary: Read the decision and its grounds, as JSON, a web page or Markdown
      tags:
      - readouts
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    - in: path
      name: version
      required: true
      schema:
        type: string
        pattern: ^(?:[0-9]{1,9}|[A-Za-z][A-Za-z0-9._-]{0,99})$
  /v1/models/{name}/versions/{version}/readout/links:
    post:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Link'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/LinkInput'
      summary: Make a link to the readout for someone who has no key
      tags:
      - readouts
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
    - in: path
      name: version
      required: true
      schema:
        type: string
        pattern: ^(?:[0-9]{1,9}|[A-Za-z][A-Za-z0-9._-]{0,99})$
tags:
- name: audits
  description: Putting a readout to the test
- name: cates
  description: Effects for the experiment's own units
- name: datasets
  description: Uploaded experiments
- name: findings
  description: Who responds, and how sure that is
- name: index
  description: A page for people
- name: jobs
  description: Work in progress
- name: metrics
  description: Monitoring
- name: models
  description: Models, versions and aliases
- name: policies
  description: Whom to treat
- name: predictions
  description: Effects and actions for new units
- name: probes
  description: Whether the service is up
- name: readouts
  description: From a file to a decision
openapi: 3.1.0
components:
  schemas:
    Alias:
      title: Alias
      type: object
      properties:
        model:
          type: string
        alias:
          type: string
        version:
          type: integer
      required:
      - model
      - alias
      - version
    AliasInput:
      type: object
      properties:
        version:
          type: integer
          minimum: 1
          maximum: 999999999
      required:
      - version
      additionalProperties: false
    ArmComparison:
      title: ArmComparison
      description: '`methods` has the smallest transformed-outcome loss first.'
      type: object
      properties:
        arm:
          type: string
        training_units:
          type: integer
        held_out_units:
          type: integer
        methods:
          type: array
          items:
            $ref: '#/components/schemas/MethodScore'
        reason:
          anyOf:
          - type: string
          - type: 'null'
          default: null
      required:
      - arm
      - training_units
      - held_out_units
      - methods
    ArmDesignBased:
      title: ArmDesignBased
      description: 'The linear model''s effect, with the error that suits each thing it may stand for.


        `in_sample` is the effect on the units in the data and `in_population` that on the population.

        `descriptive` is the gap between arms in the population as assigned. `conventional` assumes an

        endless population.'
      type: object
      properties:
        arm:
          type: string
        in_sample:
          $ref: '#/components/schemas/Estimate'
        in_population:
          $ref: '#/components/schemas/Estimate'
        descriptive:
          $ref: '#/components/schemas/Estimate'
        conventional:
          $ref: '#/components/schemas/Estimate'
      required:
      - arm
      - in_sample
      - in_population
      - descriptive
      - conventional
    ArmEffect:
      title: ArmEffect
      description: 'One arm''s average effect on one metric.


        `ate` is doubly robust and `raw` the plain difference in means. `relative_lift` is `ate` as a

        fraction of `control_mean`. `uncapped` is `ate` without the metric''s cap, if it has one.'
      type: object
      properties:
        arm:
          type: string
        units:
          type: integer
        ate:
          $ref: '#/components/schemas/Estimate'
        raw:
          $ref: '#/components/schemas/Estimate'
        relative_lift:
          $ref: '#/components/schemas/Estimate'
        control_mean:
          anyOf:
          - type: number
          - type: 'null'
        arm_mean:
          anyOf:
          - type: number
          - type: 'null'
        on_treated:
          $ref: '#/components/schemas/Estimate'
        on_controls:
          $ref: '#/components/schemas/Estimate'
        on_overlap:
          $ref: '#/components/schemas/Estimate'
        uncapped:
          anyOf:
          - $ref: '#/components/schemas/Estimate'
          - type: 'null'
          default: null
      required:
      - arm
      - units
      - ate
      - raw
      - relative_lift
      - control_mean
      - arm_mean
      - on_treated
      - on_controls
      - on_overlap
    ArmHeterogeneity:
      title: ArmHeterogeneity
      description: '`detected` is the verdict of `test` at 5%, corrected for the number of arms.'
      type: object
      properties:
        arm:
          type: string
        detected:
          type: boolean
        test:
          $ref: '#/components/schemas/HeterogeneityTest'
        calibration:
          $ref: '#/components/schemas/Calibration'
        projection:
          $ref: '#/components/schemas/Projection'
        rate:
          $ref: '#/components/schemas/Rate'
        quantiles:
          $ref: '#/components/schemas/Quantiles'
        features:
          type: array
          items:
            $ref: '#/components/schemas/FeatureEffect'
        spread:
          $ref: '#/components/schemas/CateSpread'
      required:
      - arm
      - detected
      - test
      - calibration
      - projection
      - rate
      - quantiles
      - features
      - spread
    ArmProjection:
      title: ArmProjection
      type: object
      properties:
        units:
          type: integer
        coefficients:
          type: array
          items:
            $ref: '#/components/schemas/Coefficient'
        arm:
          type: string
        reason:
          anyOf:
          - type: string
          - type: 'null'
          default: null
      required:
      - units
      - coefficients
      - arm
    ArmRate:
      title: ArmRate
      type: object
      properties:
        units:
          type: integer
        autoc:
          $ref: '#/components/schemas/Estimate'
        qini:
          $ref: '#/components/schemas/Estimate'
        toc:
          type: array
          items:
            $ref: '#/components/schemas/TocPoint'
        arm:
          type: string
      required:
      - units
      - autoc
      - qini
      - toc
      - arm
    ArmResult:
      title: ArmResult
      description: 'One arm''s effect on one metric, with a plain 95% interval.


        `verdict` and, for a guardrail, `safety` are corrected for the other comparisons. They rest on

        `guarded`, which is `effect` with an error that a small arm''s luck cannot shrink.'
      type: object
      properties:
        arm:
          type: string
        effect:
          $ref: '#/components/schemas/Estimate'
        raw:
          $ref: '#/components/schemas/Estimate'
        relative_lift:
          $ref: '#/components/schemas/Estimate'
        uncapped:
          anyOf:
          - $ref: '#/components/schemas/Estimate'
          - type: 'null'
        guarded:
          $ref: '#/components/schemas/Estimate'
        adjusted_p_value:
          anyOf:
          - type: number
          - type: 'null'
        verdict:
          enum:
          - better
          - unclear
          - worse
        safety:
          anyOf:
          - enum:
            - harmed
            - intact
            - unconfirmed
          - type: 'null'
      required:
      - arm
      - effect
      - raw
      - relative_lift
      - uncapped
      - guarded
      - adjusted_p_value
      - verdict
      - safety
    ArmRobustness:
      title: ArmRobustness
      description: '`estimate` and `se` are the linear model''s, and `sd` the spread of `partitions` about
        it.


        Partitions come by falling size of `shift`. `split_on_treatment` fits each arm apart and is not

        part of `sd`. `exact` says whether every distinct value was tried as a cut.'
      type: object
      properties:
        arm:
          type: string
        estimate:
          anyOf:
          - type: number
          - type: 'null'
          default: null
        se:
          anyOf:
          - type: number
          - type: 'null'
          default: null
        ci_low:
          anyOf:
          - type: number
          - type: 'null'
          default: null
        ci_high:
          anyOf:
          - type: number
          - type: 'null'
          default: null
        sd:
          anyOf:
          - type: number
          - type: 'null'
          default: null
        sd_over_se:
          anyOf:
          - type: number
          - type: 'null'
          default: null
        partitions:
          type: array
          items:
            $ref: '#/components/schemas/Partition'
          default: []
        split_on_treatment:
          anyOf:
          - type: number
          - type: 'null'
          default: null
        skipped:
          type: array
          items:
            $ref: '#/components/schemas/SkippedFeature'
          default: []
        exact:
          type: boolean
          default: true
        reason:
          anyOf:
          - type: string
          - type: 'null'
          default: null
      required:
      - arm
    ArmSubgroups:
      title: ArmSubgroups
      description: A tree with no split has one leaf, "everyone", and a `reason`. Parents precede children.
      type: object
      properties:
        arm:
          type: string
        leaves:
          type: array
          items:
            $ref: '#/components/schemas/Subgroup'
        nodes:
          type: array
          items:
            $ref: '#/components/schemas/SubgroupNode'
        reason:
          anyOf:
          - type: string
          - type: 'null'
          default: null
      required:
      - arm
      - leaves
      - nodes
    ArmValidation:
      title: ArmValidation
      description: '`predicted` is the model''s mean effect for the later units, and `groups` sort them
        by it.


        `changed` says that `later` differs from `earlier`, corrected for the number of arms.'
      type: object
      properties:
        arm:
          type: string
        earlier:
          $ref: '#/components/schemas/Estimate'
        later:
          $ref: '#/components/schemas/Estimate'
        difference:
          $ref: '#/components/schemas/Estimate'
        changed:
          type: boolean
        predicted:
          type: number
        calibration:
          $ref: '#/components/schemas/Calibration'
        groups:
          type: array
          items:
            $ref: '#/components/schemas/GroupEffect'
      required:
      - arm
      - earlier
      - later
      - difference
      - changed
      - predicted
      - calibration
      - groups
    Budget:
      title: Budget
      description: The most that may be treated, as a `share` of units or as average `spend` per unit.
      type: object
      properties:
        share:
          anyOf:
          - type: number
          - type: 'null'
          default: null
        spend:
          anyOf:
          - type: number
          - type: 'null'
          default: null
      required: []
    Calibration:
      title: Calibration
      description: Both slopes are near 1 if predicted effects are right. Their p-values are one-sided.
      type: object
      properties:
        mean:
          $ref: '#/components/schemas/Estimate'
        differential:
          $ref: '#/components/schemas/Estimate'
      required:
      - mean
      - differential
    CatePage:
      title: CatePage
      description: '`units` is the version''s total. `next` is the path of the following page.'
      type: object
      properties:
        version:
          type: integer
        units:
          type: integer
        cates:
          type: array
          items:
            $ref: '#/components/schemas/UnitCate'
        next:
          anyOf:
          - type: string
          - type: 'null'
      required:
      - version
      - units
      - cates
      - next
    CateSpread:
      title: CateSpread
      description: The units' estimated effects. `shares` is a histogram between `edges`.
      type: object
      properties:
        mean:
          type: number
        sd:
          type: number
        percentiles:
          type: object
          additionalProperties:
            type: number
        edges:
          type: array
          items:
            type: number
        shares:
          type: array
          items:
            type: number
      required:
      - mean
      - sd
      - percentiles
      - edges
      - shares
    Check:
      title: Check
      description: '`message` is for a product manager. `figures` holds numbers, labels and maps of them.'
      type: object
      properties:
        name:
          type: string
        status:
          enum:
          - failed
          - not_checked
          - passed
          - waived
          - warning
        message:
          type: string
        threshold:
          type: string
        figures:
          type: object
          default: {}
      required:
      - name
      - status
      - message
      - threshold
    Chosen:
      title: Chosen
      description: The settings used for one treated arm, and each component's weight in its effects.
      type: object
      properties:
        arm:
          type: string
        estimator:
          enum:
          - auto
          - forest
          - tree_average
        forest:
          $ref: '#/components/schemas/ForestOptions'
        weights:
          type: object
          additionalProperties:
            type: number
      required:
      - arm
      - estimator
      - forest
      - weights
    ClaimRate:
      title: ClaimRate
      description: Each claim should be made in at most 5% of runs. The interval is exact, at 95%.
      type: object
      properties:
        claims:
          type: integer
        rate:
          type: number
        ci_low:
          type: number
        ci_high:
          type: number
        too_often:
          type: boolean
      required:
      - claims
      - rate
      - ci_low
      - ci_high
      - too_often
    Coefficient:
      title: Coefficient
      description: '`adjusted_p_value` is corrected for every term that could have been shown.'
      type: object
      properties:
        term:
          type: string
        feature:
          anyOf:
          - type: string
          - type: 'null'
        slope:
          $ref: '#/components/schemas/Estimate'
        adjusted_p_value:
          anyOf:
          - type: number
          - type: 'null'
      required:
      - term
      - feature
      - slope
      - adjusted_p_value
    Column:
      title: Column
      description: '`levels` lists the values when there are few.


        `whole` and `decimal` describe numbers; `decimal` is None where the file leaves it open.

        `codes` marks numbers that are only labels, such as ids and versions. `problem` says why a

        column that looks numeric cannot be read as such.'
      type: object
      properties:
        name:
          type: string
        kind:
          enum:
          - boolean
          - empty
          - number
          - text
          - time
        missing:
          type: integer
        levels:
          anyOf:
          - type: array
            items:
              type: string
          - type: 'null'
          default: null
        whole:
          type: boolean
          default: false
        codes:
          type: boolean
          default: false
        decimal:
          anyOf:
          - enum:
            - ','
            - .
          - type: 'null'
          default: .
        problem:
          anyOf:
          - type: string
          - type: 'null'
          default: null
      required:
      - name
      - kind
      - missing
    Condition:
      title: Condition
      description: 'A test on one feature: bounds for a number, or a set for a category or a boolean.


        A missing value matches exactly when `missing` is true. A level that the experiment never saw

        matches `none_of` and does not match `one_of`. With no bound and no set, every value that is

        present matches; with an empty `one_of`, none does, whatever the feature''s kind.'
      type: object
      properties:
        feature:
          type: string
        above:
          anyOf:
          - type: number
          - type: 'null'
          default: null
        at_least:
          anyOf:
          - type: number
          - type: 'null'
          default: null
        below:
          anyOf:
          - type: number
          - type: 'null'
          default: null
        at_most:
          anyOf:
          - type: number
          - type: 'null'
          default: null
        one_of:
          anyOf:
          - type: array
            items:
              anyOf:
              - type: string
              - type: boolean
          - type: 'null'
          default: null
        none_of:
          anyOf:
          - type: array
            items:
              type: string
          - type: 'null'
          default: null
        missing:
          type: boolean
          default: false
      required:
      - feature
    ConditionInput:
      type: object
      properties:
        feature:
          type: string
        above:
          type:
          - number
          - 'null'
          description: A number must be greater than this.
        at_least:
          type:
          - number
          - 'null'
          description: A number must be this or greater.
        below:
          type:
          - number
          - 'null'
          description: A number must be less than this.
        at_most:
          type:
          - number
          - 'null'
          description: A number must be this or less.
        one_of:
          type:
          - array
          - 'null'
          maxItems: 10000
          description: The levels or booleans that match. An empty list with `missing` means `is missing`.
          items:
            type:
            - string
            - boolean
            - integer
        none_of:
          type:
          - array
          - 'null'
          maxItems: 10000
          description: Every other level matches, even one never seen before.
          items:
            type: string
        missing:
          type: boolean
          default: false
          description: Whether a missing value matches.
      required:
      - feature
      additionalProperties: false
    CurvePoint:
      title: CurvePoint
      type: object
      properties:
        share_treated:
          type: number
        spend:
          type: number
        gain:
          $ref: '#/components/schemas/Estimate'
        gain_over_random:
          $ref: '#/components/schemas/Estimate'
      required:
      - share_treated
      - spend
      - gain
      - gain_over_random
    Dataset:
      title: Dataset
      description: A stored table. `size` is that of the upload, in bytes.
      type: object
      properties:
        rows:
          type: integer
        columns:
          type: array
          items:
            $ref: '#/components/schemas/Column'
        source:
          $ref: '#/components/schemas/Source'
        id:
          type: string
        size:
          type: integer
        created:
          type: string
      required:
      - rows
      - columns
      - source
      - id
      - size
      - created
    DatasetList:
      title: DatasetList
      type: object
      properties:
        datasets:
          type: array
          items:
            $ref: '#/components/schemas/ListedDataset'
      required:
      - datasets
    DepthTrial:
      title: DepthTrial
      description: A depth's cross-validated gain over the control, within the discovery half.
      type: object
      properties:
        depth:
          type: integer
        gain:
          type: number
      required:
      - depth
      - gain
    DesignBased:
      title: DesignBased
      type: object
      properties:
        metric:
          type: string
        population_share:
          type: number
        effects:
          type: array
          items:
            $ref: '#/components/schemas/ArmDesignBased'
      required:
      - metric
      - population_share
      - effects
    Difference:
      title: Difference
      description: 'A gap in the mean outcome, with arms as they were assigned. It is not a causal effect.


        `descriptive` is the gap in the population. `conventional` assumes an endless population, and

        bounds the error of the gap averaged over other assignments.'
      type: object
      properties:
        name:
          type: string
        versus:
          type: string
        units:
          type: integer
        versus_units:
          type: integer
        mean:
          anyOf:
          - type: number
          - type: 'null'
        versus_mean:
          anyOf:
          - type: number
          - type: 'null'
        descriptive:
          $ref: '#/components/schemas/Estimate'
        conventional:
          $ref: '#/components/schemas/Estimate'
      required:
      - name
      - versus
      - units
      - versus_units
      - mean
      - versus_mean
      - descriptive
      - conventional
    DifferenceQuestionInput:
      type: object
      properties:
        segments:
          type: array
          minItems: 1
          maxItems: 100
          items:
            $ref: '#/components/schemas/SegmentInput'
        versus:
          description: By default all other units.
          anyOf:
          - $ref: '#/components/schemas/SegmentInput'
          - type: 'null'
        population_share:
          type: number
          minimum: 0.0
          maximum: 1.0
          description: The share of the population that the data cover. By default the spec's.
        metric:
          type:
          - string
          - 'null'
          description: By default the primary metric.
      required:
      - segments
      additionalProperties: false
    Differences:
      title: Differences
      type: object
      properties:
        metric:
          type: string
        population_share:
          type: number
        differences:
          type: array
          items:
            $ref: '#/components/schemas/Difference'
      required:
      - metric
      - population_share
      - differences
    Dropped:
      title: Dropped
      description: '`dataset` is the id of the dataset whose rows these were.'
      type: object
      properties:
        dataset:
          type: string
        reason:
          type: string
        rows:
          type: integer
      required:
      - dataset
      - reason
      - rows
    Estimate:
      title: Estimate
      description: A 95% interval and a two-sided p-value against zero, or nulls and the reason for them.
      type: object
      properties:
        estimate:
          anyOf:
          - type: number
          - type: 'null'
        se:
          anyOf:
          - type: number
          - type: 'null'
        ci_low:
          anyOf:
          - type: number
          - type: 'null'
        ci_high:
          anyOf:
          - type: number
          - type: 'null'
        p_value:
          anyOf:
          - type: number
          - type: 'null'
        degrees_of_freedom:
          anyOf:
          - type: number
          - type: 'null'
          default: null
        reason:
          anyOf:
          - type: string
          - type: 'null'
          default: null
      required:
      - estimate
      - se
      - ci_low
      - ci_high
      - p_value
    EventsInput:
      type: object
      properties:
        dataset:
          type: string
          description: The id of the dataset of events
        unit:
          type:
          - string
          - 'null'
          minLength: 1
          description: Its column of ids, if not named as in the exposures
        time:
          type:
          - string
          - 'null'
          minLength: 1
          description: When each event happened. Events before exposure do not count
        where:
          type:
          - object
          - 'null'
          description: The events that count
          additionalProperties:
            anyOf:
            - type:
              - string
              - number
              - boolean
            - type: array
              items:
                type:
                - string
                - number
                - boolean
              minItems: 1
        window_days:
          type:
          - number
          - 'null'
          minimum: 0.0
          maximum: 36500.0
          description: How long after exposure events count
        ignore_time:
          type:
          - boolean
          - 'null'
          description: Count every event, whenever it happened
      required:
      - dataset
      additionalProperties: false
    EventsSpec:
      title: EventsSpec
      description: 'A second dataset that holds the metrics. `unit` defaults to the spec''s own `unit`.


        With `time`, only events from a unit''s first exposure on count, for `window_days` if given.

        `ignore_time` says that every event counts, although both datasets have dates.'
      type: object
      properties:
        dataset:
          type: string
        unit:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        time:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        where:
          type: object
          additionalProperties:
            type: array
            items:
              type: string
          default: {}
        window_days:
          anyOf:
          - type: number
          - type: 'null'
          default: null
        ignore_time:
          type: boolean
          default: false
      required:
      - dataset
    FeatureEffect:
      title: FeatureEffect
      description: 'The effect along one feature, on all units, with intervals that are not corrected.


        `adjusted_p_value` tests for any trend along it, corrected for every feature and arm.'
      type: object
      properties:
        feature:
          type: string
        importance:
          type: number
        groups:
          type: array
          items:
            $ref: '#/components/schemas/GroupEffect'
        adjusted_p_value:
          anyOf:
          - type: number
          - type: 'null'
        varies:
          type: boolean
      required:
      - feature
      - importance
      - groups
      - adjusted_p_value
      - varies
    FeatureProjection:
      title: FeatureProjection
      type: object
      properties:
        metric:
          type: string
        features:
          type: array
          items:
            type: string
        target:
          enum:
          - everyone
          - overlap
        effects:
          type: array
          items:
            $ref: '#/components/schemas/ArmProjection'
      required:
      - metric
      - features
      - target
      - effects
    FeatureRanking:
      title: FeatureRanking
      description: RATE on the units that have the feature, with its `first` values ranked first.
      type: object
      properties:
        metric:
          type: string
        feature:
          type: string
        first:
          enum:
          - high
          - low
        effects:
          type: array
          items:
            $ref: '#/components/schemas/ArmRate'
      required:
      - metric
      - feature
      - first
      - effects
    FeatureSummary:
      title: FeatureSummary
      description: '`importance` is the feature''s share of the forest''s splits, the early ones counting
        most.'
      type: object
      properties:
        name:
          type: string
        kind:
          type: string
        importance:
          anyOf:
          - type: number
          - type: 'null'
      required:
      - name
      - kind
      - importance
    FieldError:
      title: FieldError
      type: object
      properties:
        field:
          type: string
        detail:
          type: string
      required:
      - field
      - detail
    FittedTree:
      title: FittedTree
      type: object
      properties:
        estimates:
          enum:
          - control_outcome
          - effect
          - outcome
          - treated_outcome
        leaves:
          type: array
          items:
            $ref: '#/components/schemas/Leaf'
      required:
      - estimates
      - leaves
    ForestInput:
      type: object
      properties:
        trees:
          type:
          - integer
          - 'null'
          minimum: 2
          maximum: 20000
          description: The number of trees
        min_leaf:
          type:
          - integer
          - 'null'
          minimum: 1
          maximum: 10000000
          description: The fewest rows of each arm in a leaf
        mtry:
          type:
          - integer
          - 'null'
          minimum: 1
          maximum: 2000
          description: The number of features tried at a split
        sample_fraction:
          type:
          - number
          - 'null'
          minimum: 0.0
          maximum: 0.5
          description: The share of the units that each tree sees
      additionalProperties: false
    ForestOptions:
      title: ForestOptions
      description: 'Whatever is None is chosen from the data.


        `min_leaf` counts rows per arm among those that choose a tree''s splits. `sample_fraction`

        is at most 0.5, because standard errors compare trees that share a half of the data.'
      type: object
      properties:
        trees:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
        min_leaf:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
        mtry:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
        sample_fraction:
          anyOf:
          - type: number
          - type: 'null'
          default: null
      required: []
    GainCurve:
      title: GainCurve
      description: The Qini curve of the ranking, from nobody to everybody, with pointwise 95% bands.
      type: object
      properties:
        resource:
          enum:
          - share
          - spend
        points:
          type: array
          items:
            $ref: '#/components/schemas/CurvePoint'
      required:
      - resource
      - points
    GroupEffect:
      title: GroupEffect
      description: A group's measured `effect`, beside the mean of its `predicted` effects.
      type: object
      properties:
        label:
          type: string
        units:
          type: integer
        share:
          type: number
        predicted:
          type: number
        effect:
          $ref: '#/components/schemas/Estimate'
      required:
      - label
      - units
      - share
      - predicted
      - effect
    Guardrail:
      title: Guardrail
      description: Among the treated, `metric` may worsen by at most `max_drop`, in its own units.
      type: object
      properties:
        metric:
          type: string
        max_drop:
          type: number
          default: 0.0
      required:
      - metric
    GuardrailCheck:
      title: GuardrailCheck
      description: '`change` is among the treated. `bound` is its one-sided 95% limit on the harmful side.'
      type: object
      properties:
        metric:
          type: string
        max_drop:
          type: number
        change:
          $ref: '#/components/schemas/Estimate'
        bound:
          anyOf:
          - type: number
          - type: 'null'
        intact:
          type: boolean
      required:
      - metric
      - max_drop
      - change
      - bound
      - intact
    GuardrailInput:
      type: object
      properties:
        metric:
          type: string
          description: A further metric named in the spec.
        max_drop:
          type: number
          minimum: 0.0
          maximum: 1.0e+50
          description: How much it may worsen among the treated, in its own units.
      required:
      - max_drop
      - metric
      additionalProperties: false
    Health:
      title: Health
      description: '`failed` names the checks that failed and were not waived.'
      type: object
      properties:
        status:
          enum:
          - failed
          - passed
          - warning
        failed:
          type: array
          items:
            type: string
        checks:
          type: array
          items:
            $ref: '#/components/schemas/Check'
      required:
      - status
      - failed
      - checks
    Heterogeneity:
      title: Heterogeneity
      description: '`p_value` tests whether any arm''s effect varies. `importance` has the largest first.'
      type: object
      properties:
        metric:
          type: string
        detected:
          type: boolean
        p_value:
          anyOf:
          - type: number
          - type: 'null'
        importance:
          type: array
          items:
            $ref: '#/components/schemas/Importance'
        effects:
          type: array
          items:
            $ref: '#/components/schemas/ArmHeterogeneity'
      required:
      - metric
      - detected
      - p_value
      - importance
      - effects
    HeterogeneityTest:
      title: HeterogeneityTest
      description: Whether one arm's effect varies. `parts` holds the p-values that `p_value` combines.
      type: object
      properties:
        p_value:
          anyOf:
          - type: number
          - type: 'null'
        parts:
          type: object
          additionalProperties:
            type: number
        reason:
          anyOf:
          - type: string
          - type: 'null'
          default: null
      required:
      - p_value
      - parts
    Importance:
      title: Importance
      type: object
      properties:
        feature:
          type: string
        share:
          type: number
      required:
      - feature
      - share
    JobState:
      title: JobState
      description: '`result` is the path of what the job made, and `error` says why it failed.'
      type: object
      properties:
        id:
          type: string
        kind:
          type: string
        status:
          enum:
          - cancelled
          - failed
          - queued
          - running
          - succeeded
        progress:
          $ref: '#/components/schemas/Progress'
        result:
          anyOf:
          - type: string
          - type: 'null'
        error:
          anyOf:
          - $ref: '#/components/schemas/Problem'
          - type: 'null'
        attempts:
          type: integer
        created:
          type: string
        started:
          anyOf:
          - type: string
          - type: 'null'
        ended:
          anyOf:
          - type: string
          - type: 'null'
      required:
      - id
      - kind
      - status
      - progress
      - result
      - error
      - attempts
      - created
      - started
      - ended
    Leaf:
      title: Leaf
      description: '`value` comes from the units that chose the leaf, and so is not an honest estimate.'
      type: object
      properties:
        rule:
          type: string
        conditions:
          type: array
          items:
            $ref: '#/components/schemas/Condition'
        share:
          type: number
        value:
          type: number
      required:
      - rule
      - conditions
      - share
      - value
    Link:
      title: Link
      description: Anyone may GET `path`, and so read the readout, until it `expires`.
      type: object
      properties:
        path:
          type: string
        expires:
          type: string
      required:
      - path
      - expires
    LinkInput:
      type: object
      properties:
        seconds:
          type: integer
          default: 604800
          minimum: 1
          maximum: 31622400
      additionalProperties: false
    ListedDataset:
      title: ListedDataset
      type: object
      properties:
        id:
          type: string
        rows:
          type: integer
        format:
          enum:
          - arrow
          - csv
          - json
          - parquet
          - xlsx
        size:
          type: integer
        created:
          type: string
      required:
      - id
      - rows
      - format
      - size
      - created
    MeasuredRule:
      title: MeasuredRule
      description: 'A rule, the `share` of units that it decides, and the effect of the arm `effect_of`
        on them.


        That arm is the action, or for the control the treated arm that came closest. `measured_units`

        counts the confirmation units behind the effect. A ranking''s rules have null `conditions`.'
      type: object
      properties:
        conditions:
          anyOf:
          - type: array
            items:
              $ref: '#/components/schemas/Condition'
          - type: 'null'
        action:
          type: string
        description:
          type: string
        share:
          type: number
        measured_units:
          type: integer
        effect_of:
          type: string
        effect:
          $ref: '#/components/schemas/Estimate'
      required:
      - conditions
      - action
      - description
      - share
      - measured_units
      - effect_of
      - effect
    MethodScore:
      title: MethodScore
      description: 'Held-out losses: smaller is better, and only differences between methods mean anything.


        `improvement` is how far `transformed_outcome` falls short of that of one effect for all.'
      type: object
      properties:
        method:
          anyOf:
          - enum:
            - causal_tree
            - single_tree
            - transformed_outcome_criterion
            - transformed_outcome_tree
            - two_trees
          - enum:
            - constant
            - forest
            - regression
        transformed_outcome:
          type: number
        matching:
          type: number
        improvement:
          $ref: '#/components/schemas/Estimate'
        trees:
          type: array
          items:
            $ref: '#/components/schemas/FittedTree'
      required:
      - method
      - transformed_outcome
      - matching
      - improvement
      - trees
    MetricEffects:
      title: MetricEffects
      type: object
      properties:
        metric:
          type: string
        kind:
          enum:
          - binary
          - continuous
          - count
          - ratio
        role:
          enum:
          - guardrail
          - primary
          - secondary
        lower_is_better:
          type: boolean
        cap:
          anyOf:
          - type: number
          - type: 'null'
        effects:
          type: array
          items:
            $ref: '#/components/schemas/ArmEffect'
      required:
      - metric
      - kind
      - role
      - lower_is_better
      - cap
      - effects
    MetricResult:
      title: MetricResult
      type: object
      properties:
        metric:
          type: string
        kind:
          enum:
          - binary
          - continuous
          - count
          - ratio
        role:
          enum:
          - guardrail
          - primary
          - secondary
        lower_is_better:
          type: boolean
        max_drop:
          anyOf:
          - type: number
          - type: 'null'
        cap:
          anyOf:
          - type: number
          - type: 'null'
        control_mean:
          anyOf:
          - type: number
          - type: 'null'
        effects:
          type: array
          items:
            $ref: '#/components/schemas/ArmResult'
      required:
      - metric
      - kind
      - role
      - lower_is_better
      - max_drop
      - cap
      - control_mean
      - effects
    MetricSpec:
      title: MetricSpec
      description: 'An outcome. With `denominator` it is a ratio of sums.


        `aggregate` turns a unit''s rows, or those that pass `where`, into one value. `blank` says what

        a unit without a value means. `cap` is a quantile of the values that are above zero.

        `max_drop` is the most that a guardrail may worsen, in its own units.'
      type: object
      properties:
        column:
          type: string
        name:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        denominator:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        lower_is_better:
          type: boolean
          default: false
        blank:
          anyOf:
          - enum:
            - drop
            - zero
          - type: 'null'
          default: null
        cap:
          anyOf:
          - type: number
          - type: 'null'
          default: null
        max_drop:
          anyOf:
          - type: number
          - type: 'null'
          default: null
        aggregate:
          anyOf:
          - enum:
            - any
            - count
            - first
            - last
            - max
            - mean
            - min
            - sum
          - type: 'null'
          default: null
        where:
          type: object
          additionalProperties:
            type: array
            items:
              type: string
          default: {}
      required:
      - column
    Model:
      title: Model
      type: object
      properties:
        name:
          type: string
        latest:
          type: integer
        versions:
          type: array
          items:
            type: integer
        aliases:
          type: object
          additionalProperties:
            type: integer
      required:
      - name
      - latest
      - versions
      - aliases
    Models:
      title: Models
      type: object
      properties:
        models:
          type: array
          items:
            $ref: '#/components/schemas/Model'
      required:
      - models
    PaginationMetadataInput:
      type: object
      properties:
        total:
          type: integer
          description: Total number of items.
        total_pages:
          type: integer
          description: Total number of pages.
        first_page:
          type: integer
          description: First available page number.
        last_page:
          type: integer
          description: Last available page number.
        page:
          type: integer
          description: Current page number.
        previous_page:
          type: integer
          description: Previous page number.
        next_page:
          type: integer
          description: Next page number.
      additionalProperties: false
    Partition:
      title: Partition
      description: The linear model's effect, refitted on the units that meet `left` and on the rest.
      type: object
      properties:
        feature:
          type: string
        rule:
          type: string
        left:
          $ref: '#/components/schemas/Condition'
        left_share:
          type: number
        left_estimate:
          type: number
        right_estimate:
          type: number
        estimate:
          type: number
        shift:
          type: number
      required:
      - feature
      - rule
      - left
      - left_share
      - left_estimate
      - right_estimate
      - estimate
      - shift
    Placebo:
      title: Placebo
      description: '`effect`: some arm is better or worse. `segment`: the effect varies. `rule`: `target`.


        `action` counts `ship` and `target` together. `design` says how arms were reshuffled.'
      type: object
      properties:
        summary:
          type: string
        runs:
          type: integer
        design:
          type: string
        effect:
          $ref: '#/components/schemas/ClaimRate'
        segment:
          $ref: '#/components/schemas/ClaimRate'
        rule:
          $ref: '#/components/schemas/ClaimRate'
        action:
          $ref: '#/components/schemas/ClaimRate'
      required:
      - summary
      - runs
      - design
      - effect
      - segment
      - rule
      - action
    PlaceboInput:
      type: object
      properties:
        runs:
          type: integer
          minimum: 1
          maximum: 1000
          description: How many times to reshuffle and refit. By default 20 to 100
        seed:
          type: integer
          minimum: 0
          maximum: 4294967295
          description: Fixes the shuffles
      additionalProperties: false
    Policy:
      title: Policy
      description: 'A unit gets the action of the first of `rules` that it meets. `arms[0]` is the control.


        `outcome_change` is in the outcome''s own units and sign. `best_arm` was chosen on the discovery

        half, and `best_arm_is_allowed` says whether giving it to everyone meets the budget and the

        guardrails. Random targeting gives out the arms in `random_share_by_arm`, and shuffling those
        in

        `share_by_arm`. `feature_kinds` covers the features that the rules test. The service fills in

        `id`, and `policies_measured`: how many policies have used this confirmation half so far.'
      type: object
      properties:
        id:
          type: string
        kind:
          enum:
          - ranking
          - rule
          - tree
        summary:
          type: string
        arms:
          type: array
          items:
            type: string
        rules:
          type: array
          items:
            $ref: '#/components/schemas/MeasuredRule'
        feature_kinds:
          type: object
          additionalProperties:
            enum:
            - boolean
            - category
            - number
        share_treated:
          type: number
        share_by_arm:
          type: object
          additionalProperties:
            type: number
        spend:
          type: number
        within_budget:
          type: boolean
        outcome_change:
          $ref: '#/components/schemas/Estimate'
        gain_over_control:
          $ref: '#/components/schemas/Estimate'
        best_arm:
          type: string
        best_arm_is_allowed:
          type: boolean
        gain_over_best_arm:
          $ref: '#/components/schemas/Estimate'
        random_share_by_arm:
          type: object
          additionalProperties:
            type: number
        gain_over_random:
          $ref: '#/components/schemas/Estimate'
        gain_over_shuffled:
          $ref: '#/components/schemas/Estimate'
        targeting_is_better:
          type: boolean
        guardrails:
          type: array
          items:
            $ref: '#/components/schemas/GuardrailCheck'
        query:
          $ref: '#/components/schemas/PolicyQuery'
        search:
          anyOf:
          - $ref: '#/components/schemas/Search'
          - type: 'null'
          default: null
        ranking:
          anyOf:
          - $ref: '#/components/schemas/Ranking'
          - type: 'null'
          default: null
        curve:
          anyOf:
          - $ref: '#/components/schemas/GainCurve'
          - type: 'null'
          default: null
        policies_measured:
          type: integer
          default: 1
      required:
      - id
      - kind
      - summary
      - arms
      - rules
      - feature_kinds
      - share_treated
      - share_by_arm
      - spend
      - within_budget
      - outcome_change
      - gain_over_control
      - best_arm
      - best_arm_is_allowed
      - gain_over_best_arm
      - random_share_by_arm
      - gain_over_random
      - gain_over_shuffled
      - targeting_is_better
      - guardrails
      - query
    PolicyEntry:
      title: PolicyEntry
      type: object
      properties:
        id:
          type: string
        kind:
          enum:
          - ranking
          - rule
          - tree
        summary:
          type: string
        query:
          $ref: '#/components/schemas/PolicyQuery'
      required:
      - id
      - kind
      - summary
      - query
    PolicyList:
      title: PolicyList
      type: object
      properties:
        policies:
          type: array
          items:
            $ref: '#/components/schemas/PolicyEntry'
      required:
      - policies
    PolicyQuery:
      title: PolicyQuery
      description: '`cost` is what treating a unit costs beyond the control: one for all arms, or one
        for each.


        `value` is the worth of one unit of the outcome. `min_segment` is a share of units if below 1,

        or else a number of them. `lower_is_better` defaults to the metric''s own direction. Units that

        meet none of `rules` get `otherwise`, which defaults to the control.'
      type: object
      properties:
        kind:
          enum:
          - ranking
          - rule
          - tree
          default: tree
        depth:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
        cost:
          anyOf:
          - type: number
          - type: string
          - type: object
            additionalProperties:
              anyOf:
              - type: number
              - type: string
          default: 0.0
        value:
          type: number
          default: 1.0
        budget:
          anyOf:
          - $ref: '#/components/schemas/Budget'
          - type: 'null'
          default: null
        lower_is_better:
          anyOf:
          - type: boolean
          - type: 'null'
          default: null
        features:
          anyOf:
          - type: array
            items:
              type: string
          - type: 'null'
          default: null
        min_segment:
          anyOf:
          - type: number
          - type: 'null'
          default: null
        guardrails:
          type: array
          items:
            $ref: '#/components/schemas/Guardrail'
          default: []
        rules:
          anyOf:
          - type: array
            items:
              $ref: '#/components/schemas/Rule'
          - type: 'null'
          default: null
        otherwise:
          anyOf:
          - type: string
          - type: 'null'
          default: null
      required: []
    PolicyQueryInput:
      type: object
      properties:
        kind:
          type: string
          enum:
          - tree
          - ranking
          - rule
          description: By default `rule` if `rules` is given, and otherwise `tree`.
        depth:
          type:
          - integer
          - 'null'
          minimum: 0
          description: The most splits on a path. Left out, it is chosen by cross-validation.
        cost:
          description: 'What treating a unit costs beyond the control: a number, a column, or one per
            arm.'
          anyOf:
          - type: number
          - type: string
          - type: object
            additionalProperties:
              anyOf:
              - type: number
              - type: string
        value:
          type: number
          minimum: 0.0
          maximum: 1.0e+50
          description: The worth of one unit of outcome. By default 1.
        budget:
          description: The largest share of units to treat, or `{share}`, or `{spend}` per unit.
          type:
          - number
          - object
          - 'null'
        lower_is_better:
          type:
          - boolean
          - 'null'
          description: By default as the spec says of the outcome.
        features:
          type:
          - array
          - 'null'
          description: The features that a tree may use.
          items:
            type: string
        min_segment:
          type:
          - number
          - 'null'
          minimum: 0.0
          maximum: 1.0e+50
          description: 'A leaf''s least size: below 1 a share of units, or else a number of them.'
        guardrails:
          type: array
          maxItems: 100
          items:
            $ref: '#/components/schemas/GuardrailInput'
        rules:
          type:
          - array
          - 'null'
          description: Your own rules, only to be measured. The first that matches decides.
          items:
            $ref: '#/components/schemas/RuleInput'
        otherwise:
          type:
          - string
          - 'null'
          description: The arm where no rule matches. By default the control.
      additionalProperties: false
    PolicyValidation:
      title: PolicyValidation
      description: '`outcome` judges the gain over `rival`: the version''s best arm, if the policy''s
        limits allow

        it and the policy is something else, and otherwise the control.'
      type: object
      properties:
        id:
          type: string
        outcome:
          enum:
          - confirmed
          - contradicted
          - unclear
        share_treated:
          type: number
        rival:
          type: string
        earlier_gain:
          $ref: '#/components/schemas/Estimate'
        later_gain:
          $ref: '#/components/schemas/Estimate'
        gain_over_control:
          $ref: '#/components/schemas/Estimate'
        guardrails:
          type: array
          items:
            $ref: '#/components/schemas/RuleGuardrail'
      required:
      - id
      - outcome
      - share_treated
      - rival
      - earlier_gain
      - later_gain
      - gain_over_control
      - guardrails
    Power:
      title: Power
      description: 'What an inconclusive test could find with 80% power, and what finding less would take.


        For a guardrail, the effects are distances from its `max_drop`.'
      type: object
      properties:
        arm:
          type: string
        metric:
          type: string
        smallest_detectable_effect:
          type: number
        effect_sought:
          type: number
        more_units:
          type: integer
      required:
      - arm
      - metric
      - smallest_detectable_effect
      - effect_sought
      - more_units
    PredictedEffect:
      title: PredictedEffect
      type: object
      properties:
        arm:
          type: string
        cate:
          type: number
        se:
          anyOf:
          - type: number
          - type: 'null'
        ci_low:
          anyOf:
          - type: number
          - type: 'null'
        ci_high:
          anyOf:
          - type: number
          - type: 'null'
      required:
      - arm
      - cate
      - se
      - ci_low
      - ci_high
    Prediction:
      title: Prediction
      description: Under a policy, `action` is the unit's arm and `rule` a position in `rules`.
      type: object
      properties:
        effects:
          type: array
          items:
            $ref: '#/components/schemas/PredictedEffect'
        action:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        rule:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
      required:
      - effects
    PredictionRequest:
      title: PredictionRequest
      description: Each unit maps features to values. `policy` is the id of one of the version's policies.
      type: object
      properties:
        units:
          type: array
          items:
            type: object
        policy:
          anyOf:
          - type: string
          - type: 'null'
          default: null
      required:
      - units
      additionalProperties: false
    Predictions:
      title: Predictions
      description: In the order of the units. `version` is the number behind the path.
      type: object
      properties:
        version:
          type: integer
        predictions:
          type: array
          items:
            $ref: '#/components/schemas/Prediction'
        rules:
          anyOf:
          - type: array
            items:
              $ref: '#/components/schemas/MeasuredRule'
          - type: 'null'
          default: null
      required:
      - version
      - predictions
    Problem:
      title: Problem
      description: '`code` is stable and for programs. `detail` names the cause and the fix.'
      type: object
      properties:
        type:
          type: string
        title:
          type: string
        status:
          type: integer
        code:
          type: string
        detail:
          type: string
        errors:
          type: array
          items:
            $ref: '#/components/schemas/FieldError'
      required:
      - type
      - title
      - status
      - code
      - detail
      - errors
    Progress:
      title: Progress
      description: The step under way, and a rough share of the work that is done.
      type: object
      properties:
        stage:
          type: string
        fraction:
          type: number
      required:
      - stage
      - fraction
    Projection:
      title: Projection
      description: The best linear summary of the effect. The intercept comes first.
      type: object
      properties:
        units:
          type: integer
        coefficients:
          type: array
          items:
            $ref: '#/components/schemas/Coefficient'
        reason:
          anyOf:
          - type: string
          - type: 'null'
          default: null
      required:
      - units
      - coefficients
    ProjectionQuestionInput:
      type: object
      properties:
        features:
          type: array
          minItems: 1
          maxItems: 100
          items:
            type: string
        missing:
          type: string
          enum:
          - drop
          - flag
          description: Drop units with a missing value (the default), or give them a term.
        target:
          type: string
          enum:
          - everyone
          - overlap
        metric:
          type:
          - string
          - 'null'
          description: By default the primary metric.
      required:
      - features
      additionalProperties: false
    Quantiles:
      title: Quantiles
      description: Confirmation units by rising predicted effect. `profile` has the widest gaps first.
      type: object
      properties:
        groups:
          type: array
          items:
            $ref: '#/components/schemas/GroupEffect'
        top_less_bottom:
          $ref: '#/components/schemas/Estimate'
        profile:
          type: array
          items:
            $ref: '#/components/schemas/Trait'
      required:
      - groups
      - top_less_bottom
      - profile
    Ranking:
      title: Ranking
      description: 'Treats where `worth` times the predicted effect, less cost, beats `price` per resource
        used.


        A unit with no value in a cost column gets the `typical_costs`. `tie_break` is the most by

        which a hash of the unit''s features lowers its priority.'
      type: object
      properties:
        worth:
          type: number
        costs:
          type: array
          items:
            anyOf:
            - type: number
            - type: string
        typical_costs:
          type: array
          items:
            type: number
        resource:
          enum:
          - share
          - spend
        price:
          type: number
        tie_break:
          type: number
      required:
      - worth
      - costs
      - typical_costs
      - resource
      - price
      - tie_break
    RankingQuestionInput:
      type: object
      properties:
        feature:
          type: string
          description: A number or a boolean.
        first:
          type: string
          enum:
          - high
          - low
          description: Which values rank first. By default high.
        metric:
          type:
          - string
          - 'null'
          description: By default the primary metric.
      required:
      - feature
      additionalProperties: false
    Rate:
      title: Rate
      description: How well a ranking sorts units from high effects to low.
      type: object
      properties:
        units:
          type: integer
        autoc:
          $ref: '#/components/schemas/Estimate'
        qini:
          $ref: '#/components/schemas/Estimate'
        toc:
          type: array
          items:
            $ref: '#/components/schemas/TocPoint'
      required:
      - units
      - autoc
      - qini
      - toc
    Readout:
      title: Readout
      description: '`headline` and `reason` give the decision in two sentences.


        `arm` is set for `ship`, `policy` for `target`, `power` for `inconclusive` and `failed_checks`

        for `invalid`. `population` says whose effects `metrics` holds. `flags` names the features

        that hold only 0 and 1. `release` is Liftgrove''s own.'
      type: object
      properties:
        decision:
          enum:
          - inconclusive
          - invalid
          - keep_control
          - ship
          - target
        headline:
          type: string
        reason:
          type: string
        caveats:
          type: array
          items:
            type: string
        arm:
          anyOf:
          - type: string
          - type: 'null'
        policy:
          anyOf:
          - $ref: '#/components/schemas/Policy'
          - type: 'null'
        power:
          anyOf:
          - $ref: '#/components/schemas/Power'
          - type: 'null'
        failed_checks:
          type: array
          items:
            type: string
        observational:
          type: boolean
        population:
          enum:
          - everyone
          - treated
        control:
          type: string
        units_by_arm:
          type: object
          additionalProperties:
            type: integer
        row_counts:
          $ref: '#/components/schemas/RowCounts'
        flags:
          type: array
          items:
            type: string
        health:
          $ref: '#/components/schemas/Health'
        metrics:
          type: array
          items:
            $ref: '#/components/schemas/MetricResult'
        heterogeneity:
          anyOf:
          - $ref: '#/components/schemas/Heterogeneity'
          - type: 'null'
        subgroups:
          anyOf:
          - $ref: '#/components/schemas/Subgroups'
          - type: 'null'
        targeting:
          anyOf:
          - $ref: '#/components/schemas/Targeting'
          - type: 'null'
        robustness:
          anyOf:
          - $ref: '#/components/schemas/Robustness'
          - type: 'null'
        spec:
          $ref: '#/components/schemas/Spec'
        seed:
          type: integer
        release:
          type: string
        model:
          type: string
          default: ''
        version:
          type: integer
          default: 0
        created:
          type: string
          default: ''
      required:
      - decision
      - headline
      - reason
      - caveats
      - arm
      - policy
      - power
      - failed_checks
      - observational
      - population
      - control
      - units_by_arm
      - row_counts
      - flags
      - health
      - metrics
      - heterogeneity
      - subgroups
      - targeting
      - robustness
      - spec
      - seed
      - release
    Rerun:
      title: Rerun
      description: 'The analysis under one change. `rules` are those of the best rule found, that treat.


        `agreement` is the share of units that get the same arm from that rule as from the readout''s.

        `overlap` is that share among the units that either treats, and is null if neither treats any.'
      type: object
      properties:
        seed:
          type: integer
        units_dropped:
          type: integer
        decision:
          enum:
          - inconclusive
          - invalid
          - keep_control
          - ship
          - target
        arm:
          anyOf:
          - type: string
          - type: 'null'
        same_decision:
          type: boolean
        effects:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/Estimate'
        rules:
          type: array
          items:
            type: string
        agreement:
          anyOf:
          - type: number
          - type: 'null'
        overlap:
          anyOf:
          - type: number
          - type: 'null'
      required:
      - seed
      - units_dropped
      - decision
      - arm
      - same_decision
      - effects
      - rules
      - agreement
      - overlap
    Robustness:
      title: Robustness
      type: object
      properties:
        metric:
          type: string
        target:
          enum:
          - everyone
          - treated
        effects:
          type: array
          items:
            $ref: '#/components/schemas/ArmRobustness'
      required:
      - metric
      - target
      - effects
    RowCounts:
      title: RowCounts
      description: '`read` counts the rows of the main dataset, and `units` those that were analysed.'
      type: object
      properties:
        read:
          type: integer
        units:
          type: integer
        dropped:
          type: array
          items:
            $ref: '#/components/schemas/Dropped'
      required:
      - read
      - units
      - dropped
    Rule:
      title: Rule
      description: Units that meet all the conditions get the arm `action`. The first rule to match decides.
      type: object
      properties:
        conditions:
          type: array
          items:
            $ref: '#/components/schemas/Condition'
        action:
          type: string
      required:
      - conditions
      - action
    RuleGuardrail:
      title: RuleGuardrail
      description: A guardrail's `change` among the units that the rule treats.
      type: object
      properties:
        metric:
          type: string
        change:
          $ref: '#/components/schemas/Estimate'
        safety:
          enum:
          - harmed
          - intact
          - unconfirmed
      required:
      - metric
      - change
      - safety
    RuleInput:
      type: object
      properties:
        conditions:
          type: array
          maxItems: 100
          items:
            $ref: '#/components/schemas/ConditionInput'
        action:
          type: string
          description: An arm's label.
      required:
      - action
      - conditions
      additionalProperties: false
    Search:
      title: Search
      description: '`depth` is the most allowed, given or chosen. `reason` says why a search was not exact.'
      type: object
      properties:
        depth:
          type: integer
        exact:
          type: boolean
        reason:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        trials:
          type: array
          items:
            $ref: '#/components/schemas/DepthTrial'
          default: []
      required:
      - depth
      - exact
    SegmentArm:
      title: SegmentArm
      description: '`adjusted_p_value` is that of `versus_rest`, corrected for all segments and arms asked.'
      type: object
      properties:
        arm:
          type: string
        units:
          type: integer
        ate:
          $ref: '#/components/schemas/Estimate'
        raw:
          $ref: '#/components/schemas/Estimate'
        relative_lift:
          $ref: '#/components/schemas/Estimate'
        control_mean:
          anyOf:
          - type: number
          - type: 'null'
        arm_mean:
          anyOf:
          - type: number
          - type: 'null'
        on_treated:
          $ref: '#/components/schemas/Estimate'
        on_controls:
          $ref: '#/components/schemas/Estimate'
        on_overlap:
          $ref: '#/components/schemas/Estimate'
        versus_rest:
          $ref: '#/components/schemas/Estimate'
        adjusted_p_value:
          anyOf:
          - type: number
          - type: 'null'
        differs:
          type: boolean
        uncapped:
          anyOf:
          - $ref: '#/components/schemas/Estimate'
          - type: 'null'
          default: null
      required:
      - arm
      - units
      - ate
      - raw
      - relative_lift
      - control_mean
      - arm_mean
      - on_treated
      - on_controls
      - on_overlap
      - versus_rest
      - adjusted_p_value
      - differs
    SegmentEffects:
      title: SegmentEffects
      type: object
      properties:
        name:
          type: string
        rule:
          type: string
        conditions:
          type: array
          items:
            $ref: '#/components/schemas/Condition'
        units:
          type: integer
        share:
          type: number
        effects:
          type: array
          items:
            $ref: '#/components/schemas/SegmentArm'
      required:
      - name
      - rule
      - conditions
      - units
      - share
      - effects
    SegmentInput:
      type: object
      properties:
        conditions:
          type: array
          maxItems: 100
          items:
            $ref: '#/components/schemas/ConditionInput'
        name:
          type:
          - string
          - 'null'
          maxLength: 200
      required:
      - conditions
      additionalProperties: false
    SegmentQuestionInput:
      type: object
      properties:
        segments:
          type: array
          minItems: 1
          maxItems: 100
          items:
            $ref: '#/components/schemas/SegmentInput'
        metric:
          type:
          - string
          - 'null'
          description: By default the primary metric.
      required:
      - segments
      additionalProperties: false
    Segments:
      title: Segments
      description: Measured on all units, which is valid only for segments chosen without seeing effects.
      type: object
      properties:
        metric:
          type: string
        segments:
          type: array
          items:
            $ref: '#/components/schemas/SegmentEffects'
      required:
      - metric
      - segments
    ServiceStatus:
      title: ServiceStatus
      type: object
      properties:
        status:
          type: string
      required:
      - status
    SkippedFeature:
      title: SkippedFeature
      type: object
      properties:
        feature:
          type: string
        reason:
          type: string
      required:
      - feature
      - reason
    Source:
      title: Source
      description: How the file was read. `skipped_rows` counts blank rows and a totals row.
      type: object
      properties:
        format:
          enum:
          - arrow
          - csv
          - json
          - parquet
          - xlsx
        encoding:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        delimiter:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        sheet:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        header_row:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
        dates:
          anyOf:
          - enum:
            - day_first
            - month_first
          - type: 'null'
          default: null
        skipped_rows:
          type: integer
          default: 0
      required:
      - format
    Spec:
      title: Spec
      description: 'A metric is a column''s name or a `MetricSpec`.


        `propensity` names the column with the chance of the treated arm, or a column for each arm.

        `categorical` lists the features whose numbers are only labels. `population_share` is the

        share of the population that the data cover, for design-based errors.'
      type: object
      properties:
        dataset:
          type: string
        treatment:
          type: string
        outcome:
          anyOf:
          - type: string
          - $ref: '#/components/schemas/MetricSpec'
        features:
          type: array
          items:
            type: string
        control:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        secondary:
          type: array
          items:
            anyOf:
            - type: string
            - $ref: '#/components/schemas/MetricSpec'
          default: []
        guardrails:
          type: array
          items:
            anyOf:
            - type: string
            - $ref: '#/components/schemas/MetricSpec'
          default: []
        categorical:
          type: array
          items:
            type: string
          default: []
        unit:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        cluster:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        weight:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        strata:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        time:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        where:
          type: object
          additionalProperties:
            type: array
            items:
              type: string
          default: {}
        events:
          anyOf:
          - $ref: '#/components/schemas/EventsSpec'
          - type: 'null'
          default: null
        allocation:
          anyOf:
          - type: object
            additionalProperties:
              type: number
          - type: 'null'
          default: null
        propensity:
          anyOf:
          - type: string
          - type: object
            additionalProperties:
              type: string
          - type: 'null'
          default: null
        assignment:
          enum:
          - observational
          - randomized
          default: randomized
        waive:
          type: array
          items:
            enum:
            - allocation_over_time
            - attrition
            - balance
            - id_features
            - outliers
            - overlap
            - repeated_units
            - sample_ratio
            - sample_size
            - several_arms
          default: []
        population_share:
          anyOf:
          - type: number
          - type: 'null'
          default: null
        robustness_target:
          enum:
          - everyone
          - treated
          default: everyone
        estimator:
          enum:
          - auto
          - forest
          - tree_average
          default: auto
        forest:
          $ref: '#/components/schemas/ForestOptions'
        seed:
          type: integer
          default: 0
      required:
      - dataset
      - treatment
      - outcome
      - features
    SpecInput:
      type: object
      properties:
        dataset:
          type: string
          description: The id of an uploaded dataset
        treatment:
          type: string
          minLength: 1
          description: Each unit's arm
        control:
          description: The arm to compare the others with
          type:
          - string
          - number
          - boolean
          - 'null'
        outcome:
          anyOf:
          - type: string
          - $ref: '#/components/schemas/MetricSpec'
        features:
          type: array
          maxItems: 2000
          description: Columns measured before exposure
          items:
            type: string
            minLength: 1
            description: A column
        secondary:
          type:
          - array
          - 'null'
          maxItems: 20
          description: Further metrics to report
          items:
            anyOf:
            - type: string
            - $ref: '#/components/schemas/MetricSpec'
        guardrails:
          type:
          - array
          - 'null'
          maxItems: 20
          description: Metrics that must not get worse
          items:
            anyOf:
            - type: string
            - $ref: '#/components/schemas/MetricSpec'
        categorical:
          type:
          - array
          - 'null'
          description: Features whose numbers are only labels
          items:
            type: string
            minLength: 1
            description: A column
        unit:
          type:
          - string
          - 'null'
          minLength: 1
          description: Each unit's id
        cluster:
          type:
          - string
          - 'null'
          minLength: 1
          description: The groups that were assigned together, or whose outcomes are related
        weight:
          type:
          - string
          - 'null'
          minLength: 1
          description: Sampling weights
        strata:
          type:
          - string
          - 'null'
          minLength: 1
          description: The blocks within which arms were drawn
        time:
          type:
          - string
          - 'null'
          minLength: 1
          description: The time of exposure
        where:
          type:
          - object
          - 'null'
          description: 'The rows to analyse: for each column, the values to keep'
          additionalProperties:
            anyOf:
            - type:
              - string
              - number
              - boolean
            - type: array
              items:
                type:
                - string
                - number
                - boolean
              minItems: 1
        events:
          anyOf:
          - $ref: '#/components/schemas/EventsInput'
          - type: 'null'
        allocation:
          type:
          - object
          - 'null'
          minLength: 2
          maxLength: 20
          description: The planned share of each arm
          additionalProperties:
            type: number
            minimum: 1.0e-09
            maximum: 1000000000000.0
            description: A share, or any number in proportion to it
        propensity:
          description: The column with each row's chance of the treated arm, or a column for each arm
          type:
          - string
          - object
          - 'null'
          additionalProperties:
            type: string
        assignment:
          type:
          - string
          - 'null'
          enum:
          - randomized
          - observational
          - null
          description: How units came to be in their arms
        waive:
          type:
          - array
          - 'null'
          description: Failed health checks to go on despite
          items:
            type: string
            enum:
            - sample_ratio
            - repeated_units
            - several_arms
            - attrition
            - allocation_over_time
            - balance
            - overlap
            - id_features
            - sample_size
            - outliers
            description: A health check
        population_share:
          type:
          - number
          - 'null'
          minimum: 0.0
          maximum: 1.0
          description: The share of the population that the data cover
        robustness_target:
          type:
          - string
          - 'null'
          enum:
          - everyone
          - treated
          - null
          description: Whose effect the robustness is of
        estimator:
          type:
          - string
          - 'null'
          enum:
          - auto
          - forest
          - tree_average
          - null
          description: How each unit's effect is estimated
        forest:
          anyOf:
          - $ref: '#/components/schemas/ForestInput'
          - type: 'null'
        seed:
          type:
          - integer
          - 'null'
          minimum: 0
          maximum: 4294967295
          description: Fixes every random choice
      required:
      - dataset
      - features
      - outcome
      - treatment
      additionalProperties: false
    Stability:
      title: Stability
      description: '`same_decision` is a share of `runs`, and `agreement` and `overlap` are means over
        them.


        `features` has, for each feature in the readout''s rule, the share of runs whose rule uses it.'
      type: object
      properties:
        summary:
          type: string
        decision:
          enum:
          - inconclusive
          - invalid
          - keep_control
          - ship
          - target
        same_decision:
          type: number
        agreement:
          anyOf:
          - type: number
          - type: 'null'
        overlap:
          anyOf:
          - type: number
          - type: 'null'
        features:
          type: object
          additionalProperties:
            type: number
        runs:
          type: array
          items:
            $ref: '#/components/schemas/Rerun'
      required:
      - summary
      - decision
      - same_decision
      - agreement
      - overlap
      - features
      - runs
    StabilityInput:
      type: object
      properties:
        seeds:
          type: integer
          minimum: 1
          maximum: 50
          description: How many other seeds to try. By default 5
      additionalProperties: false
    Subgroup:
      title: Subgroup
      description: 'A leaf. `units`, `share`, `effect` and `versus_rest` come from the confirmation half.


        `adjusted_p_value` is that of `versus_rest`, corrected for every leaf of every arm, and

        `differs` says that it is under 5%. `discovery_effect` is optimistic: its units chose the leaf.'
      type: object
      properties:
        rule:
          type: string
        conditions:
          type: array
          items:
            $ref: '#/components/schemas/Condition'
        units:
          type: integer
        share:
          type: number
        effect:
          $ref: '#/components/schemas/Estimate'
        discovery_effect:
          $ref: '#/components/schemas/Estimate'
        versus_rest:
          $ref: '#/components/schemas/Estimate'
        adjusted_p_value:
          anyOf:
          - type: number
          - type: 'null'
        differs:
          type: boolean
      required:
      - rule
      - conditions
      - units
      - share
      - effect
      - discovery_effect
      - versus_rest
      - adjusted_p_value
      - differs
    SubgroupNode:
      title: SubgroupNode
      description: A node, for drawing the tree. `parent` is a position in `nodes`, and `leaf` in `leaves`.
      type: object
      properties:
        parent:
          anyOf:
          - type: integer
          - type: 'null'
        branch:
          type: string
        leaf:
          anyOf:
          - type: integer
          - type: 'null'
      required:
      - parent
      - branch
      - leaf
    SubgroupOptionsInput:
      type: object
      properties:
        features:
          type:
          - array
          - 'null'
          description: What rules may use.
          items:
            type: string
        max_leaves:
          type: integer
          minimum: 2
          maximum: 64
        min_share:
          type: number
          minimum: 0.0
          maximum: 0.5
          description: A leaf's least size.
        adjusted:
          type: boolean
          description: False uses raw outcomes, not variance-reduced scores.
      additionalProperties: false
    Subgroups:
      title: Subgroups
      description: '`p_value` tests whether any leaf of any arm differs from the rest.'
      type: object
      properties:
        metric:
          type: string
        any_differs:
          type: boolean
        p_value:
          anyOf:
          - type: number
          - type: 'null'
        effects:
          type: array
          items:
            $ref: '#/components/schemas/ArmSubgroups'
      required:
      - metric
      - any_differs
      - p_value
      - effects
    Targeting:
      title: Targeting
      description: 'The best rule that the search found. Only the decision `target` says that it is better.


        `curve` is null unless the effect was shown to vary.'
      type: object
      properties:
        policy:
          $ref: '#/components/schemas/Policy'
        guardrails:
          type: array
          items:
            $ref: '#/components/schemas/RuleGuardrail'
        curve:
          anyOf:
          - $ref: '#/components/schemas/GainCurve'
          - type: 'null'
      required:
      - policy
      - guardrails
      - curve
    TocPoint:
      title: TocPoint
      description: The effect in the top `share` of the ranking, less the average effect.
      type: object
      properties:
        share:
          type: number
        gain:
          $ref: '#/components/schemas/Estimate'
      required:
      - share
      - gain
    Trait:
      title: Trait
      description: A term's mean in the top and bottom groups, and their gap in standard deviations.
      type: object
      properties:
        term:
          type: string
        feature:
          type: string
        top:
          type: number
        bottom:
          type: number
        difference:
          $ref: '#/components/schemas/Estimate'
        standardised_difference:
          type: number
      required:
      - term
      - feature
      - top
      - bottom
      - difference
      - standardised_difference
    TreeComparison:
      title: TreeComparison
      type: object
      properties:
        metric:
          type: string
        effects:
          type: array
          items:
            $ref: '#/components/schemas/ArmComparison'
      required:
      - metric
      - effects
    TreeQuestionInput:
      type: object
      properties:
        approaches:
          type: array
          minItems: 1
          maxItems: 5
          description: By default all five.
          items:
            type: string
            enum:
            - single_tree
            - two_trees
            - transformed_outcome_tree
            - transformed_outcome_criterion
            - causal_tree
        min_leaf:
          type:
          - integer
          - 'null'
          minimum: 2
          maximum: 1000000000
          description: The fewest units per arm in a leaf.
      additionalProperties: false
    UnitCate:
      title: UnitCate
      type: object
      properties:
        unit:
          type: string
        arm:
          type: string
        cate:
          type: number
        se:
          anyOf:
          - type: number
          - type: 'null'
        ci_low:
          anyOf:
          - type: number
          - type: 'null'
        ci_high:
          anyOf:
          - type: number
          - type: 'null'
      required:
      - unit
      - arm
      - cate
      - se
      - ci_low
      - ci_high
    Validation:
      title: Validation
      description: Nothing is measured if the later experiment fails a health check.
      type: object
      properties:
        summary:
          type: string
        spec:
          $ref: '#/components/schemas/Spec'
        units:
          type: integer
        health:
          $ref: '#/components/schemas/Health'
        effects:
          type: array
          items:
            $ref: '#/components/schemas/ArmValidation'
          default: []
        policy:
          anyOf:
          - $ref: '#/components/schemas/PolicyValidation'
          - type: 'null'
          default: null
      required:
      - summary
      - spec
      - units
      - health
    ValidationInput:
      type: object
      properties:
        dataset:
          type: string
          description: The id of the later experiment
        policy:
          type: string
          description: A policy's id. By default the readout's, if it targets
        changes:
          type: object
          description: Fields of the version's spec that differ for it
          additionalProperties: {}
      required:
      - dataset
      additionalProperties: false
    Version:
      title: Version
      description: '`effects` are the primary metric''s. What needs a fit is null if a health check failed.'
      type: object
      properties:
        model:
          type: string
        version:
          type: integer
        path:
          type: string
        created:
          type: string
        format_version:
          type: integer
        failed_checks:
          type: array
          items:
            type: string
        spec:
          $ref: '#/components/schemas/Spec'
        dataset:
          type: string
        seed:
          type: integer
        rows:
          type: integer
        row_counts:
          $ref: '#/components/schemas/RowCounts'
        arms:
          type: array
          items:
            type: string
        health:
          $ref: '#/components/schemas/Health'
        features:
          type: array
          items:
            $ref: '#/components/schemas/FeatureSummary'
        effects:
          anyOf:
          - type: array
            items:
              $ref: '#/components/schemas/ArmEffect'
          - type: 'null'
        metrics:
          anyOf:
          - type: array
            items:
              $ref: '#/components/schemas/MetricEffects'
          - type: 'null'
        design_based:
          anyOf:
          - $ref: '#/components/schemas/DesignBased'
          - type: 'null'
        chosen:
          anyOf:
          - type: array
            items:
              $ref: '#/components/schemas/Chosen'
          - type: 'null'
      required:
      - model
      - version
      - path
      - created
      - format_version
      - failed_checks
      - spec
      - dataset
      - seed
      - rows
      - row_counts
      - arms
      - health
      - features
      - effects
      - metrics
      - design_based
      - chosen
    VersionHeading:
      title: VersionHeading
      type: object
      properties:
        model:
          type: string
        version:
          type: integer
        path:
          type: string
        created:
          type: string
        format_version:
          type: integer
        failed_checks:
          type: array
          items:
            type: string
      required:
      - model
      - version
      - path
      - created
      - format_version
      - failed_checks
    Versions:
      title: Versions
      type: object
      properties:
        versions:
          type: array
          items:
            $ref: '#/components/schemas/VersionHeading'
      required:
      - versions
  responses:
    Problem:
      description: An error
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
  securitySchemes:
    key:
      type: http
      scheme: bearer
security:
- key: []
- {}
