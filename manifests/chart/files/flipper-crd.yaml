# Generated from the config model by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: flippers.ticker.io
spec:
  group: ticker.io
  scope: Namespaced
  names:
    kind: Flipper
    plural: flippers
    singular: flipper
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    - name: Interval
      type: string
      jsonPath: .spec.interval
    - name: Cron
      type: string
      jsonPath: .spec.cron
    - name: Workloads
      type: integer
      jsonPath: .status.workloads
    - name: Next
      type: string
      jsonPath: .status.nextRestart
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        description: A rule for ticker, kept beside the workloads that it is for.
        required:
        - spec
        properties:
          spec:
            description: One rule, for the workloads of the Flipper's own namespace.
            type: object
            properties:
              interval:
                description: Restart this long after the last rollout, or never.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              cron:
                description: 'Restart at these times: a CronJob''s five fields or
                  a macro.'
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              startingDeadline:
                description: How late a cron may start, or never.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              restartOn:
                description: 'Restart when these change: configmaps, secrets, configmap/NAME
                  or secret/NAME.'
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              restartOnExcept:
                description: Objects that restartOn leaves out, in the same forms.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              settleTime:
                description: How long changed objects must be quiet first.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              changesIgnoreWindows:
                description: A restart for a change may start outside the windows,
                  never in a freeze.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              stableTime:
                description: How long new pods must run well before they count as
                  sound; 0s switches that off.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              resyncInterval:
                description: Set an annotation on the object itself this often, or
                  never.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              timezone:
                description: The IANA zone for cron and windows.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              windows:
                description: 'When a restart may start: days, hours or both, as in
                  Mon-Fri 22:00-04:00.'
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              jitter:
                description: A delay of up to this much, stable for a workload.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              suspend:
                description: true, or a time until which nothing happens.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              method:
                description: 'How pods are replaced: rollout, or evict, which leaves
                  the template alone.'
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              wave:
                description: Lower waves of a namespace go first.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              requireHealthy:
                description: Hold a restart while too many replicas are down for its
                  strategy.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              requireRoom:
                description: Hold a rollout that has no room to surge, or may take
                  down more than its budgets allow.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              allowDowntime:
                description: Restart even where that takes every replica down at once.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              pruneRestartRevisions:
                description: Delete empty revisions that differ from the current one
                  only in restartedAt.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              match:
                description: Which workloads. All that is given must hold.
                type: object
                properties:
                  namespace:
                    description: A namespace, or a glob.
                    nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                  namespaces:
                    description: Namespaces, or globs.
                    nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                  names:
                    description: Workload names, or globs.
                    nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                  kinds:
                    description: Kinds, such as Deployment.
                    nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                  labels:
                    description: Labels of the workload itself.
                    nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                  namespaceLabels:
                    description: Labels of the workload's Namespace.
                    nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                  expressions:
                    description: As Kubernetes' matchExpressions.
                    nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              locked:
                description: No later layer applies.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              optIn:
                description: Opt in the workloads that it matches, with no label on
                  them.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
            nullable: true
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            properties:
              observedGeneration:
                type: integer
              workloads:
                type: integer
                description: How many workloads it governs.
              shadowed:
                type: integer
                description: How many it matches that an older Flipper governs.
              locked:
                type: integer
                description: How many it matches that are under a locked rule.
              nextRestart:
                type: string
                description: The next restart of a workload that it governs.
              conditions:
                type: array
                items:
                  type: object
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                    reason:
                      type: string
                    message:
                      type: string
                    lastTransitionTime:
                      type: string
                    observedGeneration:
                      type: integer
              shards:
                type: object
                description: Each shard's own entry.
                additionalProperties:
                  type: object
                  properties:
                    observedGeneration:
                      type: integer
                    workloads:
                      type: integer
                      description: How many workloads it governs.
                    shadowed:
                      type: integer
                      description: How many it matches that an older Flipper governs.
                    locked:
                      type: integer
                      description: How many it matches that are under a locked rule.
                    nextRestart:
                      type: string
                      description: The next restart of a workload that it governs.
                    problem:
                      type: string
                    lease:
                      type: string
                      description: The name of the shard's Lease, if --lease-name
                        sets it.
