# Copy to .github/workflows/. It needs a self-hosted runner with a GPU, and keeps nothing between jobs.
name: gpu-pull-request
on: pull_request
permissions:
  contents: read
concurrency:
  group: gpu-pull-request-${{ github.event.pull_request.number }}
  cancel-in-progress: true
jobs:
  compare:
    # A fork's code would run on your machine.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on:
      labels: ${{ vars.GPU_RUNNER_LABEL || 'gpu' }}
    timeout-minutes: 30
    env:
      SUITE: suites/gemm.yaml
    steps:
      # This checks out the pull request merged into its target, so the first parent differs by the pull request alone.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false
      - name: Install bench
        # Where your own project is checked out, give the path or git URL of bench in place of the dot.
        run: python3 -m venv .venv && .venv/bin/pip install -q '.[cu13]'
      - name: Time both revisions in turns
        run: |
          if git cat-file -e "HEAD^1:$SUITE"; then
            .venv/bin/bench compare "$SUITE" --against HEAD^1 --out reports/run.jsonl \
              --summary "$GITHUB_STEP_SUMMARY" --junit reports/junit.xml
          else
            .venv/bin/bench run "$SUITE" --out reports/run.jsonl
          fi
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: bench-report
          path: reports/
