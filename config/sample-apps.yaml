# The apps that the manual's examples work on, for the cluster of `ticker demo --empty`. See docs/start.md.
# Their images do not exist, so they are of no use on a real cluster. None is opted in yet.
---
# For the recipes, and for restarts on change.
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: Secret
metadata: {name: db, namespace: shop}
stringData: {password: old}
---
# These two take a few seconds to turn ready, so that the canary can be seen.
apiVersion: apps/v1
kind: Deployment
metadata: {name: orders, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: orders}}
  template:
    metadata:
      labels: {app: orders}
      annotations: {sandbox.ticker.io/ready: "3"}
    spec:
      containers:
        - name: app
          image: registry.invalid/orders
          envFrom: [{secretRef: {name: db}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: payments, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: payments}}
  template:
    metadata:
      labels: {app: payments}
      annotations: {sandbox.ticker.io/ready: "3"}
    spec:
      containers:
        - name: app
          image: registry.invalid/payments
          envFrom: [{secretRef: {name: db}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: registry.invalid/web}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec: {containers: [{name: app, image: registry.invalid/api}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: broker, namespace: shop}
spec:
  replicas: 3
  selector: {matchLabels: {app: broker}}
  template:
    metadata: {labels: {app: broker}}
    spec: {containers: [{name: app, image: registry.invalid/broker}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: search, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: search}}
  template:
    metadata: {labels: {app: search}}
    spec: {containers: [{name: app, image: registry.invalid/search}]}
---
# The volume comes first and is bound here, since the demo's cluster has nothing that provisions or binds one.
apiVersion: v1
kind: PersistentVolume
metadata: {name: sample-ledger}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  claimRef: {name: ledger, namespace: shop}
  csi: {driver: sample.invalid, volumeHandle: ledger}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: ledger
  namespace: shop
  annotations: {pv.kubernetes.io/bind-completed: "yes"}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
  volumeName: sample-ledger
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ledger, namespace: shop}
spec:
  replicas: 1
  selector: {matchLabels: {app: ledger}}
  template:
    metadata: {labels: {app: ledger}}
    spec:
      containers: [{name: app, image: registry.invalid/ledger}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: ledger}}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: restart-web, namespace: shop}
spec:
  schedule: "0 3 * * *"
  timeZone: Europe/Berlin
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: kubectl
              image: registry.invalid/kubectl
              command: [sh, -c]
              args:
                - kubectl rollout restart deployment/web
---
# For the weekly restart and the CVE.
apiVersion: v1
kind: Namespace
metadata: {name: mesh}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gateway, namespace: mesh, labels: {mesh: "true"}}
spec:
  replicas: 2
  selector: {matchLabels: {app: gateway}}
  template:
    metadata: {labels: {app: gateway}}
    spec: {containers: [{name: app, image: registry.invalid/gateway}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: proxy, namespace: mesh, labels: {mesh: "true"}}
spec:
  replicas: 2
  selector: {matchLabels: {app: proxy}}
  template:
    metadata: {labels: {app: proxy}}
    spec: {containers: [{name: app, image: registry.invalid/proxy}]}
---
# For a CronJob that restarts a whole namespace.
apiVersion: v1
kind: Namespace
metadata: {name: news}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: feed, namespace: news}
spec:
  replicas: 2
  selector: {matchLabels: {app: feed}}
  template:
    metadata: {labels: {app: feed}}
    spec: {containers: [{name: app, image: registry.invalid/feed}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: site, namespace: news}
spec:
  replicas: 2
  selector: {matchLabels: {app: site}}
  template:
    metadata: {labels: {app: site}}
    spec: {containers: [{name: app, image: registry.invalid/site}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly, namespace: news}
spec:
  schedule: "0 3 * * *"
  timeZone: Europe/Berlin
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: kubectl
              image: registry.invalid/kubectl
              command: [sh, -c]
              args:
                - kubectl rollout restart deployment
---
# For a CronJob that restarts in order.
apiVersion: v1
kind: Namespace
metadata: {name: pay}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: proxy, namespace: pay}
spec:
  replicas: 2
  selector: {matchLabels: {app: proxy}}
  template:
    metadata: {labels: {app: proxy}}
    spec: {containers: [{name: app, image: registry.invalid/proxy}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: pay}
spec:
  replicas: 2
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec: {containers: [{name: app, image: registry.invalid/api}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker, namespace: pay}
spec:
  replicas: 2
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {labels: {app: worker}}
    spec: {containers: [{name: app, image: registry.invalid/worker}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: in-order, namespace: pay}
spec:
  schedule: "0 3 * * *"
  timeZone: Europe/Berlin
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: kubectl
              image: registry.invalid/kubectl
              command: [sh, -c]
              args:
                - |
                  kubectl rollout restart deployment/proxy && kubectl rollout status deployment/proxy &&
                  kubectl rollout restart deployment api worker
---
# For the move from Reloader.
apiVersion: v1
kind: Namespace
metadata: {name: blog}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: flags, namespace: blog}
data: {theme: light}
---
apiVersion: v1
kind: Secret
metadata: {name: db, namespace: blog}
stringData: {password: old}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: blog
  annotations:
    reloader.stakater.com/auto: "true"
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: app
          image: registry.invalid/web
          envFrom: [{configMapRef: {name: flags}}, {secretRef: {name: db}}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  namespace: blog
  annotations:
    reloader.stakater.com/auto: "true"
    configmaps.exclude.reloader.stakater.com/reload: flags
spec:
  replicas: 2
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
        - name: app
          image: registry.invalid/api
          envFrom: [{configMapRef: {name: flags}}, {secretRef: {name: db}}]
