name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      seed:
        description: A seed to repeat (default, a fresh one)
        required: false
      accept_fall:
        description: Accept a fall in coverage, and keep this run as the baseline
        type: boolean
        default: false

permissions:
  contents: read

env:
  # Every job is on the CPU. Any torch is then the CPU build, and not gigabytes of CUDA.
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu

jobs:
  seed:
    runs-on: ubuntu-latest
    outputs:
      seed: ${{ steps.pick.outputs.seed }}
    steps:
      - id: pick
        env:
          SEED: ${{ inputs.seed }}
        run: echo "seed=${SEED:-$SRANDOM}" >> "$GITHUB_OUTPUT"

  search:
    needs: seed
    name: ${{ matrix.name }}
    runs-on: ubuntu-latest
    container: python:3.11-bookworm
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: torch, target: torch==2.13.0 }
          - { name: onnxruntime, target: onnxruntime }
          - { name: onnx-reference, target: onnx-reference }
          - { name: tvm, target: tvm==0.27.0.post1 }
          - { name: executorch, target: executorch==1.6.0 }
          - { name: executorch-xnnpack, target: executorch-xnnpack==1.6.0 }
          - { name: executorch-qnn, target: executorch-qnn==1.6.0 }
          - { name: executorch-u55, target: executorch-u55==1.6.0 }
          - { name: mlir-tosa, target: mlir-tosa==2026.11.0 }
          - { name: mlir-22, target: mlir-tosa@mlir-opt-22, apt: mlir-22-tools }
          - { name: tosa-reference, target: tosa-reference==2026.11.0 }
          - { name: tensorflow, target: tensorflow==2.22.0 }
          - { name: openvino, target: openvino==2026.5.1 }
          - { name: litert, target: litert==2.4.1 }
          - { name: iree, target: iree==3.14.0 }
          - { name: onnxruntime-webgpu, target: onnxruntime-webgpu==0.4.0, apt: chromium }
          - { name: torch-compile, target: torch-compile==2.13.0 }
          - { name: torch-onnx, target: torch-onnx==2.13.0 }
          - { name: onnxoptimizer, target: onnxoptimizer==0.4.2 }
          - { name: onnxsim, target: onnxsim==0.8.1 }
          - { name: onnxslim, target: onnxslim==0.1.99 }
          - { name: onnxscript, target: onnxscript==0.7.2 }
          - { name: onnx-inference, target: onnx-inference }
          - { name: mlir-tosa-passes, target: mlir-tosa-passes, apt: mlir-22-tools }
          - { name: native, target: "libkernels.so,limits=cann-aicpu" }
    env:
      OPCONFORM_CACHE: /tmp/opconform
      SEED: ${{ needs.seed.outputs.seed }}
      TARGET: ${{ matrix.target }}
      ACCEPT_FALL: ${{ inputs.accept_fall }}
    steps:
      - uses: actions/checkout@v4
      - run: pip install --constraint constraints.txt .
      - if: matrix.apt
        env:
          PACKAGES: ${{ matrix.apt }}
        run: apt-get update && apt-get install -y --no-install-recommends "$PACKAGES"
      - if: matrix.name == 'native'
        run: cc -shared -fPIC -O2 -I targets/include examples/native/select_v2.c -o libkernels.so

      # Restored and saved apart, because the combined action saves nothing on a red night.
      - id: environments
        uses: actions/cache/restore@v4
        with:
          path: /tmp/opconform/environments
          key: environments-${{ matrix.name }}-${{ hashFiles('targets/*/adapter.py', '.github/workflows/nightly.yml') }}
      - uses: actions/cache/restore@v4
        with:
          path: baseline
          key: baseline-${{ matrix.name }}@${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: baseline-${{ matrix.name }}@

      - name: Search
        shell: bash
        run: |
          baseline=()
          if [ -f baseline/results.json ]; then baseline=(--baseline baseline); fi
          if [ "$ACCEPT_FALL" = true ]; then baseline+=(--accept-fall); fi
          opconform run --target "$TARGET" --seed "$SEED" --budget 30m "${baseline[@]}"

      - if: always() && hashFiles('results/results.json') != ''
        name: Publish the summary, and keep tonight as tomorrow's baseline
        run: |
          cat results/summary.md >> "$GITHUB_STEP_SUMMARY"
          if python -c 'import json, sys; r = json.load(open("results/results.json")); sys.exit(not r["complete"] or bool(r["lost"]) or not all(c["cases"] + c["unsupported"] for c in r["cells"]))'; then
            rm -rf baseline && cp -r results baseline
          fi
      - if: always() && hashFiles('baseline/results.json') != ''
        uses: actions/cache/save@v4
        with:
          path: baseline
          key: baseline-${{ matrix.name }}@${{ github.run_id }}-${{ github.run_attempt }}
      - if: always() && contains(matrix.target, '==') && steps.environments.outputs.cache-hit != 'true'
        uses: actions/cache/save@v4
        with:
          path: /tmp/opconform/environments
          key: ${{ steps.environments.outputs.cache-primary-key }}
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: results-${{ matrix.name }}
          path: results

  report:
    needs: search
    if: always()
    runs-on: ubuntu-latest
    container: python:3.11-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: pip install --constraint constraints.txt .
      - uses: actions/download-artifact@v4
        with:
          pattern: results-*
          path: parts
      - run: opconform report parts/* --out results
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: report
          path: results
