apiVersion: pipelines.kubeflow.org/v2beta1
kind: PipelineVersion
metadata:
  name: prognotype-gpu-9a2d9aa7c6
spec:
  description: Find prognostic subtypes, and judge them on held-out patients.
  displayName: prognotype-gpu-9a2d9aa7c6
  pipelineName: prognotype
  pipelineSpec:
    components:
      comp-cluster-consensus:
        executorLabel: exec-cluster-consensus
        inputDefinitions:
          artifacts:
            cohort:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
            networks:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
              isArtifactList: true
            others:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
              isArtifactList: true
        outputDefinitions:
          artifacts:
            subtypes:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
      comp-cluster-networks:
        executorLabel: exec-cluster-networks
        inputDefinitions:
          artifacts:
            cohort:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
            embeddings:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
        outputDefinitions:
          artifacts:
            clusters:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
      comp-cluster-other-methods:
        executorLabel: exec-cluster-other-methods
        inputDefinitions:
          artifacts:
            cohort:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
            embeddings:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
        outputDefinitions:
          artifacts:
            clusters:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
      comp-for-loop-1:
        dag:
          outputs:
            artifacts:
              pipelinechannel--cluster-networks-clusters:
                artifactSelectors:
                - outputArtifactKey: clusters
                  producerSubtask: cluster-networks
          tasks:
            cluster-networks:
              cachingOptions: {}
              componentRef:
                name: comp-cluster-networks
              dependentTasks:
              - train-networks
              inputs:
                artifacts:
                  cohort:
                    componentInputArtifact: pipelinechannel--ingest-cohort
                  embeddings:
                    taskOutputArtifact:
                      outputArtifactKey: embeddings
                      producerTask: train-networks
              retryPolicy:
                backoffDuration: 30s
                backoffFactor: 2.0
                backoffMaxDuration: 2592000s
                maxRetryCount: 2
              taskInfo:
                name: cluster-networks
            train-networks:
              cachingOptions: {}
              componentRef:
                name: comp-train-networks
              inputs:
                artifacts:
                  cohort:
                    componentInputArtifact: pipelinechannel--ingest-cohort
                  features:
                    componentInputArtifact: pipelinechannel--preprocess-features
                  launch:
                    componentInputArtifact: pipelinechannel--ingest-launch
                parameters:
                  expect_gpu:
                    runtimeValue:
                      constant: true
                  group:
                    componentInputParameter: pipelinechannel--ingest-Output-loop-item
              retryPolicy:
                backoffDuration: 30s
                backoffFactor: 2.0
                backoffMaxDuration: 2592000s
                maxRetryCount: 2
              taskInfo:
                name: train-networks
        inputDefinitions:
          artifacts:
            pipelinechannel--ingest-cohort:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
            pipelinechannel--ingest-launch:
              artifactType:
                schemaTitle: system.Artifact
                schemaVersion: 0.0.1
            pipelinechannel--preprocess-features:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
          parameters:
            pipelinechannel--ingest-Output:
              parameterType: LIST
            pipelinechannel--ingest-Output-loop-item:
              parameterType: STRING
        outputDefinitions:
          artifacts:
            pipelinechannel--cluster-networks-clusters:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
              isArtifactList: true
      comp-for-loop-2:
        dag:
          outputs:
            artifacts:
              pipelinechannel--cluster-other-methods-clusters:
                artifactSelectors:
                - outputArtifactKey: clusters
                  producerSubtask: cluster-other-methods
          tasks:
            cluster-other-methods:
              cachingOptions: {}
              componentRef:
                name: comp-cluster-other-methods
              dependentTasks:
              - train-other-methods
              inputs:
                artifacts:
                  cohort:
                    componentInputArtifact: pipelinechannel--ingest-cohort
                  embeddings:
                    taskOutputArtifact:
                      outputArtifactKey: embeddings
                      producerTask: train-other-methods
              retryPolicy:
                backoffDuration: 30s
                backoffFactor: 2.0
                backoffMaxDuration: 2592000s
                maxRetryCount: 2
              taskInfo:
                name: cluster-other-methods
            train-other-methods:
              cachingOptions: {}
              componentRef:
                name: comp-train-other-methods
              inputs:
                artifacts:
                  cohort:
                    componentInputArtifact: pipelinechannel--ingest-cohort
                  features:
                    componentInputArtifact: pipelinechannel--preprocess-features
                  launch:
                    componentInputArtifact: pipelinechannel--ingest-launch
                parameters:
                  expect_gpu:
                    runtimeValue:
                      constant: false
                  group:
                    componentInputParameter: pipelinechannel--preprocess-Output-loop-item
              retryPolicy:
                backoffDuration: 30s
                backoffFactor: 2.0
                backoffMaxDuration: 2592000s
                maxRetryCount: 2
              taskInfo:
                name: train-other-methods
        inputDefinitions:
          artifacts:
            pipelinechannel--ingest-cohort:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
            pipelinechannel--ingest-launch:
              artifactType:
                schemaTitle: system.Artifact
                schemaVersion: 0.0.1
            pipelinechannel--preprocess-features:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
          parameters:
            pipelinechannel--preprocess-Output:
              parameterType: LIST
            pipelinechannel--preprocess-Output-loop-item:
              parameterType: STRING
        outputDefinitions:
          artifacts:
            pipelinechannel--cluster-other-methods-clusters:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
              isArtifactList: true
      comp-ingest:
        executorLabel: exec-ingest
        inputDefinitions:
          parameters:
            methods:
              parameterType: STRING
            mount_path:
              parameterType: STRING
            output:
              parameterType: STRING
            permutations:
              parameterType: NUMBER_INTEGER
            preset:
              parameterType: STRING
            repeats:
              parameterType: NUMBER_INTEGER
            seeds:
              parameterType: NUMBER_INTEGER
            study:
              parameterType: STRING
            train_tasks:
              parameterType: NUMBER_INTEGER
        outputDefinitions:
          artifacts:
            cohort:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
            launch:
              artifactType:
                schemaTitle: system.Artifact
                schemaVersion: 0.0.1
          parameters:
            Output:
              parameterType: LIST
      comp-preprocess:
        executorLabel: exec-preprocess
        inputDefinitions:
          artifacts:
            cohort:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
            launch:
              artifactType:
                schemaTitle: system.Artifact
                schemaVersion: 0.0.1
        outputDefinitions:
          artifacts:
            features:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
          parameters:
            Output:
              parameterType: LIST
      comp-report:
        executorLabel: exec-report
        inputDefinitions:
          artifacts:
            cohort:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
            launch:
              artifactType:
                schemaTitle: system.Artifact
                schemaVersion: 0.0.1
            robust:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
            subtypes:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
            validation:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
        outputDefinitions:
          artifacts:
            headline:
              artifactType:
                schemaTitle: system.Metrics
                schemaVersion: 0.0.1
            page:
              artifactType:
                schemaTitle: system.HTML
                schemaVersion: 0.0.1
      comp-robustness:
        executorLabel: exec-robustness
        inputDefinitions:
          artifacts:
            cohort:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
            subtypes:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
        outputDefinitions:
          artifacts:
            robust:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
      comp-train-networks:
        executorLabel: exec-train-networks
        inputDefinitions:
          artifacts:
            cohort:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
            features:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
            launch:
              artifactType:
                schemaTitle: system.Artifact
                schemaVersion: 0.0.1
          parameters:
            expect_gpu:
              parameterType: BOOLEAN
            group:
              parameterType: STRING
        outputDefinitions:
          artifacts:
            embeddings:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
      comp-train-other-methods:
        executorLabel: exec-train-other-methods
        inputDefinitions:
          artifacts:
            cohort:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
            features:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
            launch:
              artifactType:
                schemaTitle: system.Artifact
                schemaVersion: 0.0.1
          parameters:
            expect_gpu:
              parameterType: BOOLEAN
            group:
              parameterType: STRING
        outputDefinitions:
          artifacts:
            embeddings:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
      comp-validate:
        executorLabel: exec-validate
        inputDefinitions:
          artifacts:
            cohort:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
            features:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
            subtypes:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
        outputDefinitions:
          artifacts:
            validation:
              artifactType:
                schemaTitle: system.Dataset
                schemaVersion: 0.0.1
    defaultPipelineRoot: gs://BUCKET/pipeline-root
    deploymentSpec:
      executors:
        exec-cluster-consensus:
          container:
            args:
            - --executor_input
            - '{{$}}'
            - --function_to_execute
            - consensus
            - --disable_artifact_previews
            command:
            - sh
            - -c
            - for retry in 1 2; do "$@"; status=$?; case $status in 0|2) exit $status;;
              esac; done; exec "$@"
            - retry
            - sh
            - -ec
            - 'program_path=$(mktemp -d)


              printf "%s" "$0" > "$program_path/ephemeral_component.py"

              _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

              '
            - from prognotype.kubeflow.tasks import consensus
            image: REGISTRY/prognotype:0.2.0
            resources:
              cpuLimit: 1.0
              memoryLimit: 10.73741824
              resourceCpuLimit: '1'
              resourceMemoryLimit: 10Gi
        exec-cluster-networks:
          container:
            args:
            - --executor_input
            - '{{$}}'
            - --function_to_execute
            - cluster
            - --disable_artifact_previews
            command:
            - sh
            - -c
            - for retry in 1 2; do "$@"; status=$?; case $status in 0|2) exit $status;;
              esac; done; exec "$@"
            - retry
            - sh
            - -ec
            - 'program_path=$(mktemp -d)


              printf "%s" "$0" > "$program_path/ephemeral_component.py"

              _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

              '
            - from prognotype.kubeflow.tasks import cluster
            image: REGISTRY/prognotype:0.2.0
            resources:
              cpuLimit: 1.0
              memoryLimit: 10.73741824
              resourceCpuLimit: '1'
              resourceMemoryLimit: 10Gi
        exec-cluster-other-methods:
          container:
            args:
            - --executor_input
            - '{{$}}'
            - --function_to_execute
            - cluster
            - --disable_artifact_previews
            command:
            - sh
            - -c
            - for retry in 1 2; do "$@"; status=$?; case $status in 0|2) exit $status;;
              esac; done; exec "$@"
            - retry
            - sh
            - -ec
            - 'program_path=$(mktemp -d)


              printf "%s" "$0" > "$program_path/ephemeral_component.py"

              _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

              '
            - from prognotype.kubeflow.tasks import cluster
            image: REGISTRY/prognotype:0.2.0
            resources:
              cpuLimit: 1.0
              memoryLimit: 10.73741824
              resourceCpuLimit: '1'
              resourceMemoryLimit: 10Gi
        exec-ingest:
          container:
            args:
            - --executor_input
            - '{{$}}'
            - --function_to_execute
            - ingest
            - --disable_artifact_previews
            command:
            - sh
            - -ec
            - 'program_path=$(mktemp -d)


              printf "%s" "$0" > "$program_path/ephemeral_component.py"

              _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

              '
            - from prognotype.kubeflow.tasks import ingest
            image: REGISTRY/prognotype:0.2.0
            resources:
              cpuLimit: 2.0
              memoryLimit: 4.294967296
              resourceCpuLimit: '2'
              resourceMemoryLimit: 4Gi
        exec-preprocess:
          container:
            args:
            - --executor_input
            - '{{$}}'
            - --function_to_execute
            - preprocess
            - --disable_artifact_previews
            command:
            - sh
            - -c
            - for retry in 1 2; do "$@"; status=$?; case $status in 0|2) exit $status;;
              esac; done; exec "$@"
            - retry
            - sh
            - -ec
            - 'program_path=$(mktemp -d)


              printf "%s" "$0" > "$program_path/ephemeral_component.py"

              _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

              '
            - from prognotype.kubeflow.tasks import preprocess
            image: REGISTRY/prognotype:0.2.0
            resources:
              cpuLimit: 2.0
              memoryLimit: 10.73741824
              resourceCpuLimit: '2'
              resourceMemoryLimit: 10Gi
        exec-report:
          container:
            args:
            - --executor_input
            - '{{$}}'
            - --function_to_execute
            - report
            - --disable_artifact_previews
            command:
            - sh
            - -c
            - for retry in 1 2; do "$@"; status=$?; case $status in 0|2) exit $status;;
              esac; done; exec "$@"
            - retry
            - sh
            - -ec
            - 'program_path=$(mktemp -d)


              printf "%s" "$0" > "$program_path/ephemeral_component.py"

              _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

              '
            - from prognotype.kubeflow.tasks import report
            image: REGISTRY/prognotype:0.2.0
            resources:
              cpuLimit: 1.0
              memoryLimit: 6.442450944
              resourceCpuLimit: '1'
              resourceMemoryLimit: 6Gi
        exec-robustness:
          container:
            args:
            - --executor_input
            - '{{$}}'
            - --function_to_execute
            - robustness
            - --disable_artifact_previews
            command:
            - sh
            - -c
            - for retry in 1 2; do "$@"; status=$?; case $status in 0|2) exit $status;;
              esac; done; exec "$@"
            - retry
            - sh
            - -ec
            - 'program_path=$(mktemp -d)


              printf "%s" "$0" > "$program_path/ephemeral_component.py"

              _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

              '
            - from prognotype.kubeflow.tasks import robustness
            image: REGISTRY/prognotype:0.2.0
            resources:
              cpuLimit: 2.0
              memoryLimit: 8.589934592
              resourceCpuLimit: '2'
              resourceMemoryLimit: 8Gi
        exec-train-networks:
          container:
            args:
            - --executor_input
            - '{{$}}'
            - --function_to_execute
            - train
            - --disable_artifact_previews
            command:
            - sh
            - -c
            - for retry in 1 2; do "$@"; status=$?; case $status in 0|2) exit $status;;
              esac; done; exec "$@"
            - retry
            - sh
            - -ec
            - 'program_path=$(mktemp -d)


              printf "%s" "$0" > "$program_path/ephemeral_component.py"

              _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

              '
            - from prognotype.kubeflow.tasks import train
            image: REGISTRY/prognotype-cuda:0.2.0
            resources:
              accelerator:
                count: '1'
                resourceCount: '1'
                resourceType: nvidia.com/gpu
                type: nvidia.com/gpu
              cpuLimit: 4.0
              memoryLimit: 12.884901888
              resourceCpuLimit: '4'
              resourceMemoryLimit: 12Gi
        exec-train-other-methods:
          container:
            args:
            - --executor_input
            - '{{$}}'
            - --function_to_execute
            - train
            - --disable_artifact_previews
            command:
            - sh
            - -c
            - for retry in 1 2; do "$@"; status=$?; case $status in 0|2) exit $status;;
              esac; done; exec "$@"
            - retry
            - sh
            - -ec
            - 'program_path=$(mktemp -d)


              printf "%s" "$0" > "$program_path/ephemeral_component.py"

              _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

              '
            - from prognotype.kubeflow.tasks import train
            image: REGISTRY/prognotype:0.2.0
            resources:
              cpuLimit: 4.0
              memoryLimit: 12.884901888
              resourceCpuLimit: '4'
              resourceMemoryLimit: 12Gi
        exec-validate:
          container:
            args:
            - --executor_input
            - '{{$}}'
            - --function_to_execute
            - validate
            - --disable_artifact_previews
            command:
            - sh
            - -c
            - for retry in 1 2; do "$@"; status=$?; case $status in 0|2) exit $status;;
              esac; done; exec "$@"
            - retry
            - sh
            - -ec
            - 'program_path=$(mktemp -d)


              printf "%s" "$0" > "$program_path/ephemeral_component.py"

              _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

              '
            - from prognotype.kubeflow.tasks import validate
            image: REGISTRY/prognotype:0.2.0
            resources:
              cpuLimit: 1.0
              memoryLimit: 6.442450944
              resourceCpuLimit: '1'
              resourceMemoryLimit: 6Gi
    pipelineInfo:
      description: Find prognostic subtypes, and judge them on held-out patients.
      name: prognotype
    root:
      dag:
        tasks:
          cluster-consensus:
            cachingOptions: {}
            componentRef:
              name: comp-cluster-consensus
            dependentTasks:
            - for-loop-1
            - for-loop-2
            - ingest
            inputs:
              artifacts:
                cohort:
                  taskOutputArtifact:
                    outputArtifactKey: cohort
                    producerTask: ingest
                networks:
                  taskOutputArtifact:
                    outputArtifactKey: pipelinechannel--cluster-networks-clusters
                    producerTask: for-loop-1
                others:
                  taskOutputArtifact:
                    outputArtifactKey: pipelinechannel--cluster-other-methods-clusters
                    producerTask: for-loop-2
            retryPolicy:
              backoffDuration: 30s
              backoffFactor: 2.0
              backoffMaxDuration: 2592000s
              maxRetryCount: 2
            taskInfo:
              name: cluster-consensus
          for-loop-1:
            componentRef:
              name: comp-for-loop-1
            dependentTasks:
            - ingest
            - preprocess
            inputs:
              artifacts:
                pipelinechannel--ingest-cohort:
                  taskOutputArtifact:
                    outputArtifactKey: cohort
                    producerTask: ingest
                pipelinechannel--ingest-launch:
                  taskOutputArtifact:
                    outputArtifactKey: launch
                    producerTask: ingest
                pipelinechannel--preprocess-features:
                  taskOutputArtifact:
                    outputArtifactKey: features
                    producerTask: preprocess
              parameters:
                pipelinechannel--ingest-Output:
                  taskOutputParameter:
                    outputParameterKey: Output
                    producerTask: ingest
            iteratorPolicy:
              parallelismLimit: 4
            parameterIterator:
              itemInput: pipelinechannel--ingest-Output-loop-item
              items:
                inputParameter: pipelinechannel--ingest-Output
            taskInfo:
              name: for-loop-1
          for-loop-2:
            componentRef:
              name: comp-for-loop-2
            dependentTasks:
            - ingest
            - preprocess
            inputs:
              artifacts:
                pipelinechannel--ingest-cohort:
                  taskOutputArtifact:
                    outputArtifactKey: cohort
                    producerTask: ingest
                pipelinechannel--ingest-launch:
                  taskOutputArtifact:
                    outputArtifactKey: launch
                    producerTask: ingest
                pipelinechannel--preprocess-features:
                  taskOutputArtifact:
                    outputArtifactKey: features
                    producerTask: preprocess
              parameters:
                pipelinechannel--preprocess-Output:
                  taskOutputParameter:
                    outputParameterKey: Output
                    producerTask: preprocess
            iteratorPolicy:
              parallelismLimit: 4
            parameterIterator:
              itemInput: pipelinechannel--preprocess-Output-loop-item
              items:
                inputParameter: pipelinechannel--preprocess-Output
            taskInfo:
              name: for-loop-2
          ingest:
            cachingOptions: {}
            componentRef:
              name: comp-ingest
            inputs:
              parameters:
                methods:
                  componentInputParameter: methods
                mount_path:
                  runtimeValue:
                    constant: ''
                output:
                  componentInputParameter: output
                permutations:
                  componentInputParameter: permutations
                preset:
                  componentInputParameter: preset
                repeats:
                  componentInputParameter: repeats
                seeds:
                  componentInputParameter: seeds
                study:
                  componentInputParameter: study
                train_tasks:
                  runtimeValue:
                    constant: 96.0
            taskInfo:
              name: ingest
          preprocess:
            cachingOptions: {}
            componentRef:
              name: comp-preprocess
            dependentTasks:
            - ingest
            inputs:
              artifacts:
                cohort:
                  taskOutputArtifact:
                    outputArtifactKey: cohort
                    producerTask: ingest
                launch:
                  taskOutputArtifact:
                    outputArtifactKey: launch
                    producerTask: ingest
            retryPolicy:
              backoffDuration: 30s
              backoffFactor: 2.0
              backoffMaxDuration: 2592000s
              maxRetryCount: 2
            taskInfo:
              name: preprocess
          report:
            cachingOptions: {}
            componentRef:
              name: comp-report
            dependentTasks:
            - cluster-consensus
            - ingest
            - robustness
            - validate
            inputs:
              artifacts:
                cohort:
                  taskOutputArtifact:
                    outputArtifactKey: cohort
                    producerTask: ingest
                launch:
                  taskOutputArtifact:
                    outputArtifactKey: launch
                    producerTask: ingest
                robust:
                  taskOutputArtifact:
                    outputArtifactKey: robust
                    producerTask: robustness
                subtypes:
                  taskOutputArtifact:
                    outputArtifactKey: subtypes
                    producerTask: cluster-consensus
                validation:
                  taskOutputArtifact:
                    outputArtifactKey: validation
                    producerTask: validate
            retryPolicy:
              backoffDuration: 30s
              backoffFactor: 2.0
              backoffMaxDuration: 2592000s
              maxRetryCount: 2
            taskInfo:
              name: report
          robustness:
            cachingOptions: {}
            componentRef:
              name: comp-robustness
            dependentTasks:
            - cluster-consensus
            - ingest
            inputs:
              artifacts:
                cohort:
                  taskOutputArtifact:
                    outputArtifactKey: cohort
                    producerTask: ingest
                subtypes:
                  taskOutputArtifact:
                    outputArtifactKey: subtypes
                    producerTask: cluster-consensus
            retryPolicy:
              backoffDuration: 30s
              backoffFactor: 2.0
              backoffMaxDuration: 2592000s
              maxRetryCount: 2
            taskInfo:
              name: robustness
          validate:
            cachingOptions: {}
            componentRef:
              name: comp-validate
            dependentTasks:
            - cluster-consensus
            - ingest
            - preprocess
            inputs:
              artifacts:
                cohort:
                  taskOutputArtifact:
                    outputArtifactKey: cohort
                    producerTask: ingest
                features:
                  taskOutputArtifact:
                    outputArtifactKey: features
                    producerTask: preprocess
                subtypes:
                  taskOutputArtifact:
                    outputArtifactKey: subtypes
                    producerTask: cluster-consensus
            retryPolicy:
              backoffDuration: 30s
              backoffFactor: 2.0
              backoffMaxDuration: 2592000s
              maxRetryCount: 2
            taskInfo:
              name: validate
      inputDefinitions:
        parameters:
          methods:
            defaultValue: ''
            description: Method names separated by commas, the primary one first.
              Empty means the preset's.
            isOptional: true
            parameterType: STRING
          output:
            description: The folder that gets one subfolder per run, and latest.json.
            parameterType: STRING
          permutations:
            defaultValue: -1.0
            description: Shuffles behind the verdict. 0 skips the test, and -1 means
              the preset's.
            isOptional: true
            parameterType: NUMBER_INTEGER
          preset:
            defaultValue: ''
            description: A named set of methods, such as owens2021. Empty means the
              default.
            isOptional: true
            parameterType: STRING
          repeats:
            defaultValue: -1.0
            description: Repeats of cross-validation. 0 fits the full cohort only,
              and -1 means the preset's.
            isOptional: true
            parameterType: NUMBER_INTEGER
          seeds:
            defaultValue: -1.0
            description: Seeds per method. -1 means the preset's.
            isOptional: true
            parameterType: NUMBER_INTEGER
          study:
            description: The study file, as a gs://, s3:// or minio:// address, or
              a path on the mounted volume.
            parameterType: STRING
    schemaVersion: 2.1.0
    sdkVersion: kfp-2.18.2
  platformSpec:
    platforms:
      kubernetes:
        deploymentSpec:
          executors:
            exec-train-networks:
              tolerations:
              - effect: NoSchedule
                key: nvidia.com/gpu
                operator: Exists
