{{- if .Values.trainer.enabled }}
{{- $values := .Values.trainer }}
{{- $it := list . "trainer" $values }}
apiVersion: batch/v1
kind: Job
metadata: {{- include "assay.metadata" $it | nindent 2 }}
spec:
  backoffLimit: {{ $values.backoffLimit }}
  template:
    metadata:
      labels: {{- include "assay.labels" $it | nindent 8 }}
    spec:
      {{- include "assay.pod" $it | nindent 6 }}
      restartPolicy: Never
      containers:
        - {{ include "assay.container" $it | indent 10 | trim }}
          args: [train, /etc/assay/run.yaml, --output, {{ $values.output | quote }}, --resume]
          env:
            - {name: ASSAY_URL, value: "http{{ if .Values.config.tls_cert }}s{{ end }}://{{ include "assay.name" . }}-gateway:8000"}
            - {name: HOME, value: /data/home}
            {{- include "assay.secretVariable" (list . "ASSAY_API_KEY" "api-key") | nindent 12 }}
            {{- include "assay.more" (list $values.env) | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/assay, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: shared-memory, mountPath: /dev/shm}
            {{- include "assay.more" (list $values.volumeMounts) | nindent 12 }}
      volumes:
        - {name: config, configMap: {name: {{ include "assay.name" . }}-config}}
        - {name: data, persistentVolumeClaim: {claimName: {{ required "trainer.claim must name a volume claim" $values.claim | quote }}}}
        - {name: tmp, emptyDir: {sizeLimit: {{ $values.tmpSize }}}}
        - {name: shared-memory, emptyDir: {medium: Memory}}
        {{- include "assay.more" (list $values.volumes) | nindent 8 }}
{{- end }}
