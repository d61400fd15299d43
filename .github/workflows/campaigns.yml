name: Campaigns

# What takes too long for every push. Each is a make target.
on:
  schedule:
    - cron: "17 2 * * 0"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  campaign:
    runs-on: ubuntu-24.04
    timeout-minutes: 300
    strategy:
      fail-fast: false
      matrix:
        target: [devices, diagnosis, fuzz, lowering]
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make "$TARGET" SEED="$GITHUB_RUN_NUMBER"
      - name: Show how the tables of results would change
        run: git diff docs
