# Copy to .github/workflows/. It needs a self-hosted runner with a GPU, whose home folder keeps the history.
name: gpu-nightly
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions:
  contents: read
concurrency: gpu-nightly
jobs:
  nightly:
    runs-on:
      labels: ${{ vars.GPU_RUNNER_LABEL || 'gpu' }}
    timeout-minutes: 60
    steps:
      # Earlier commits are timed beside tonight's, so the whole history is needed.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false
      - name: Install bench
        # Where your own project is checked out, give the path or git URL of bench in place of the dot.
        run: python3 -m venv .venv && .venv/bin/pip install -q '.[cu13]'
      - name: Run and judge
        run: >
          .venv/bin/bench nightly suites/gemm.yaml --history "$HOME/bench-history"
          --summary "$GITHUB_STEP_SUMMARY" --junit reports/junit.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: bench-report
          path: reports/
