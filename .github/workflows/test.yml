name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
    inputs:
      n8n-version:
        description: The n8n release to test on, if not the usual one
        type: string
        default: ''

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      N8N_VERSION: ${{ inputs.n8n-version }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
          cache: npm
      - uses: actions/cache@v4
        with:
          path: ~/.cache/n8n-nodes-session-memory
          key: n8n-${{ runner.os }}-${{ inputs.n8n-version }}-${{ hashFiles('scripts/lib/n8n-install.mjs') }}
      # The runner is not root, so the tests cannot install these. It has Chrome already.
      - run: sudo apt-get update && sudo apt-get install -y postgresql redis-server pgbouncer openssh-server
      - run: npm ci && npm test
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: screenshots
          path: test-results
