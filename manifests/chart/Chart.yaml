apiVersion: v2
name: ticker
description: Restarts or resyncs opted-in workloads on a schedule
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
