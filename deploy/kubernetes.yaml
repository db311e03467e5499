# A batch as an indexed job of eight shards. Afterwards: belvedere merge /work/out/shard-* -o /work/out
apiVersion: batch/v1
kind: Job
metadata:
  name: belvedere
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 8
  backoffLimitPerIndex: 3
  template:
    spec:
      restartPolicy: Never
      # A fresh volume belongs to root. This gives it to the image's user, and only once.
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
      containers:
        - name: shard
          # deploy/Dockerfile, under its name in your registry.
          image: belvedere
          # Status 1 means that some uploads were bad, which is a result. Status 3 is worth another node.
          command:
            - bash
            - -c
            - |
              belvedere batch /work/uploads.jsonl -o "/work/out/shard-$JOB_COMPLETION_INDEX" \
                --shard "$JOB_COMPLETION_INDEX/8" --require-gpu &
              trap 'kill $!; wait; exit 143' TERM
              wait $! || { [ $? = 1 ] && [ -s "/work/out/shard-$JOB_COMPLETION_INDEX/results.jsonl" ]; }
          resources:
            limits: {nvidia.com/gpu: 1, cpu: 8, memory: 20Gi}
          volumeMounts:
            - {name: work, mountPath: /work}
      volumes:
        # Pods on several nodes need a ReadWriteMany volume.
        - name: work
          persistentVolumeClaim: {claimName: uploads}
