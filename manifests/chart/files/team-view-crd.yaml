apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: teamviews.ticker.io
spec:
  group: ticker.io
  scope: Namespaced
  names:
    kind: TeamView
    plural: teamviews
    singular: teamview
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          description: The part of ticker's settings that applies to this namespace, for its commands. Only ticker writes it.
          properties:
            spec:
              type: object
              # As one value, or the server would note an owner for each field of each entry.
              x-kubernetes-map-type: atomic
              x-kubernetes-preserve-unknown-fields: true
