apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - install.yaml
images:
  # No image is published. Build and push one (docs/install.md), and name it in newName and newTag.
  - name: registry.invalid/ticker
    newName: registry.invalid/ticker
    newTag: 0.2.0
