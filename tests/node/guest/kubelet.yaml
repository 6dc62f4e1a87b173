apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
# Only the tests' own network namespace can reach its port.
authentication:
  anonymous: {enabled: true}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}
# With no registry, an image that was collected would be gone for good.
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 10Mi}
localStorageCapacityIsolation: false
# Emulation on a busy machine can outlast the default of two minutes.
runtimeRequestTimeout: 10m
