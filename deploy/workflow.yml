# Runs the bot with no server. Copy it to .github/workflows/servicing.yml in a private repository
# that has servicing.toml at its root. docs/deploy.md lists the variables and secrets.
name: Servicing

on:
  schedule:
    - cron: "7,22,37,52 * * * *" # off the hour, when GitHub delays schedules most
  workflow_dispatch:

# One run at a time. A waiting run starts from the state that the one before it saved.
concurrency:
  group: servicing-bot
  cancel-in-progress: false

permissions:
  contents: read

jobs:
  pass:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      # A cache cannot be overwritten, so each attempt saves its own and the newest is restored.
      CACHE_KEY: servicing-state-${{ github.run_id }}-${{ github.run_attempt }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"

      - name: Install the bot
        env:
          SOURCE: ${{ vars.SERVICING_BOT_URL }}
          REF: ${{ vars.SERVICING_BOT_REF }}
        run: |
          git init --quiet "$RUNNER_TEMP/bot"
          cd "$RUNNER_TEMP/bot"
          git fetch --quiet --depth 1 -- "${SOURCE:?set SERVICING_BOT_URL}" "${REF:?set SERVICING_BOT_REF}"
          git checkout --quiet --detach FETCH_HEAD
          pip install --quiet -c deploy/constraints.txt .

      - name: Restore the state
        uses: actions/cache/restore@v5
        with:
          path: state # data_dir
          key: ${{ env.CACHE_KEY }}
          restore-keys: servicing-state-

      - name: Do what is due
        timeout-minutes: 50 # leaves time to save
        env:
          GITHUB_APP_ID: ${{ vars.SERVICING_APP_ID }}
          GITHUB_APP_PRIVATE_KEY: ${{ secrets.SERVICING_APP_PRIVATE_KEY }}
          GITHUB_TOKEN: ${{ secrets.SERVICING_TOKEN }}
          SMTP_URL: ${{ secrets.SMTP_URL }}
          CHAT_URL: ${{ secrets.CHAT_URL }}
        run: servicing-bot run --once

      - name: Save the state
        if: always() # a run that fails may still have sent the digest
        uses: actions/cache/save@v5
        with:
          path: state
          key: ${{ env.CACHE_KEY }}
