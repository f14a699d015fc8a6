# Adds runwatch to a job without changing the job's image, and audits it daily.
# Replace the two image names, the schedule and the command.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: runwatch
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 1Gi
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: orders
spec:
  schedule: "30 4 * * *"
  timeZone: UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          securityContext:
            fsGroup: 1000
            fsGroupChangePolicy: OnRootMismatch
          initContainers:
            - name: runwatch
              image: runwatch
              command: [cp, -r, /usr/bin/runwatch, /usr/share/zoneinfo, /runwatch/]
              volumeMounts:
                - { name: runwatch, mountPath: /runwatch }
          containers:
            - name: orders
              image: orders
              command: [/runwatch/runwatch]
              args: [-j, orders, --schedule, "30 4 * * *", --tz, UTC, -o, orders.csv, --, ./export.sh]
              env:
                - { name: RUNWATCH_DIR, value: /ledger/state }
                - { name: TZDIR, value: /runwatch/zoneinfo }
                - name: RUNWATCH_KUBERNETES_JOB
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.labels['batch.kubernetes.io/job-name']
              volumeMounts:
                - { name: runwatch, mountPath: /runwatch, readOnly: true }
                - { name: ledger, mountPath: /ledger }
          volumes:
            - { name: runwatch, emptyDir: {} }
            - { name: ledger, persistentVolumeClaim: { claimName: runwatch } }
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: runwatch-audit
spec:
  schedule: "43 6 * * *"
  timeZone: UTC
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: audit
              image: runwatch
              command: [runwatch]
              args: [audit, --from, 1d]
              env:
                - { name: RUNWATCH_DIR, value: /ledger/state }
                - { name: TZ, value: UTC }
              volumeMounts:
                - { name: ledger, mountPath: /ledger }
          volumes:
            - { name: ledger, persistentVolumeClaim: { claimName: runwatch } }
