{{- define "assay.name" -}}
{{ (contains "assay" .Release.Name | ternary .Release.Name (printf "%s-assay" .Release.Name)) | trunc 42 | trimSuffix "-" }}
{{- end }}

{{- define "assay.secret" -}}
{{ .Values.existingSecret | default (include "assay.name" .) }}
{{- end }}

{{/* These take (list $ COMPONENT), and some that component's values too. */}}

{{- define "assay.labels" -}}
app.kubernetes.io/name: assay
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ index . 1 }}
{{- end }}

{{- define "assay.metadata" -}}
name: {{ include "assay.name" (first .) }}-{{ index . 1 }}
labels: {{- include "assay.labels" . | nindent 2 }}
{{- end }}

{{- define "assay.confinement" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end }}

{{- define "assay.pod" -}}
{{- $root := first . }}{{ $values := index . 2 -}}
automountServiceAccountToken: false
enableServiceLinks: false # a Service named assay would set ASSAY_PORT
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
{{- with $root.Values.image.pullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- with pick $values "nodeSelector" "tolerations" "affinity" "runtimeClassName" }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "assay.container" -}}
{{- $root := first . }}{{ $component := index . 1 }}{{ $values := index . 2 -}}
name: {{ $component }}
image: {{ printf "%sassay-%s:%s" $root.Values.image.prefix $component ($root.Values.image.tag | default $root.Chart.AppVersion | toString) | quote }}
imagePullPolicy: {{ $root.Values.image.pullPolicy }}
securityContext: {{- include "assay.confinement" . | nindent 2 }}
resources: {{ toJson $values.resources }}
{{- end }}

{{/* Takes (list $ VARIABLE KEY). */}}
{{- define "assay.secretVariable" -}}
- name: {{ index . 1 }}
  valueFrom:
    secretKeyRef:
      name: {{ include "assay.secret" (first .) }}
      key: {{ index . 2 }}
      optional: {{ eq (index . 2) "judge-api-key" }}
{{- end }}

{{/* Takes (list ITEMS), for lists that values extend. */}}
{{- define "assay.more" -}}
{{- with first . }}{{ toYaml . }}{{ end }}
{{- end }}
