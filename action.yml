name: Ask for approval with halo-bot
description: Holds a job until people approve it in Telegram or Slack.

inputs:
  url:
    description: The bot's address.
    required: true
  key:
    description: A key from `halo keys create`. Keep it in a secret.
    required: true
  text:
    description: The question.
    required: true
  command:
    description: One command to run once approved, without a shell. The card shows how it ended.
  files:
    description: Files that must not change while the question waits, with one path on each line.
  timeout:
    description: How long to wait, such as 30m or 2h.
    default: 1h
  title:
    description: The card's first line. By default, the command or the start of the text.
  format:
    description: How to show the text, as text, markdown or diff.
    default: text
  context:
    description: Up to five more facts for the card, with NAME=VALUE on each line.
  operation:
    description: The name that the bot's policy matches, such as deploy.production.
  to:
    description: Whom to ask, with commas between. By default, the key's approvers.
  quorum:
    description: How many must approve. By default, the key's quorum.
  room:
    description: The room that shows the card. By default, the key's room.
  exclude-actor:
    description: Whether those who started and re-ran the run are kept from approving it.
    default: "true"
  python:
    description: The Python, 3.11 to 3.15, to install halo-bot with.
    default: python3

outputs:
  state:
    description: How the question ended, such as approved, rejected or expired.
    value: ${{ steps.ask.outputs.state }}
  approvers:
    description: If it was approved, the names of those who approved, with commas between.
    value: ${{ steps.ask.outputs.approvers }}
  id:
    description: The ask's id.
    value: ${{ steps.ask.outputs.id }}
  receipt:
    description: If it was approved, the signed receipt, for `halo receipt verify`.
    value: ${{ steps.ask.outputs.receipt }}

# Inputs reach the steps only as variables, so the shell never reads one as code. With -I, Python
# imports nothing from the job's own folder.
runs:
  using: composite
  steps:
    - name: Install halo-bot
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/halo-bot"
        "$RUNNER_TEMP/halo-bot/bin/python" -I -m pip install --quiet --no-compile \
          --disable-pip-version-check --constraint "$GITHUB_ACTION_PATH/requirements.txt" \
          "$GITHUB_ACTION_PATH"

    # A cancellation signals only the step's first process, so Python must take the shell's place.
    - name: Wait for approval
      id: ask
      shell: bash
      env:
        HALO_URL: ${{ inputs.url }}
        HALO_KEY: ${{ inputs.key }}
        INPUT_TEXT: ${{ inputs.text }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_FILES: ${{ inputs.files }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
        INPUT_TITLE: ${{ inputs.title }}
        INPUT_FORMAT: ${{ inputs.format }}
        INPUT_CONTEXT: ${{ inputs.context }}
        INPUT_OPERATION: ${{ inputs.operation }}
        INPUT_TO: ${{ inputs.to }}
        INPUT_QUORUM: ${{ inputs.quorum }}
        INPUT_ROOM: ${{ inputs.room }}
        INPUT_EXCLUDE_ACTOR: ${{ inputs.exclude-actor }}
      run: exec "$RUNNER_TEMP/halo-bot/bin/python" -I -m halo_bot.cli.github_action
