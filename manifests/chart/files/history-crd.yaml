apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: restarthistories.ticker.io
spec:
  group: ticker.io
  scope: Namespaced
  names:
    kind: RestartHistory
    plural: restarthistories
    singular: restarthistory
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          description: One day of a namespace's restarts. Only ticker writes it, and `ticker history` reads it.
          properties:
            spec:
              type: object
              # As one value, or the server would note an owner for each field of each entry.
              x-kubernetes-map-type: atomic
              x-kubernetes-preserve-unknown-fields: true
