name: Conformance

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

# Replace OWNER/counterfoil@COMMIT with where you get Counterfoil, pinned to a commit.
jobs:
  pull-request:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
      - uses: OWNER/counterfoil@COMMIT
        with:
          name: seller
          target: https://staging.example.com/paid
      - uses: OWNER/counterfoil@COMMIT
        with:
          name: buyer
          client-command: node scripts/buy-once.js
          arguments: --client-timeout 2

  evidence:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    concurrency: counterfoil-payer
    permissions:
      id-token: write
    steps:
      - id: paid
        uses: OWNER/counterfoil@COMMIT
        with:
          target: https://staging.example.com/paid
          pay: true
          sign: true
        env:
          STELLAR_PRIVATE_KEY: ${{ secrets.STELLAR_PRIVATE_KEY }}
      - run: echo "$OUTCOME"
        env:
          OUTCOME: ${{ steps.paid.outputs.outcome }}
