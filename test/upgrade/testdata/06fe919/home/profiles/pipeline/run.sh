#!/bin/sh
cd "$POSTERN_HOME"
echo "$PIPELINE_RUN_ID" >>journal
echo "began $(cat "$PIPELINE_TASK_FILE")"
until [ -e go ] || [ ! -e journal ]; do sleep 0.05; done
echo ended
