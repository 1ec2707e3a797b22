# The tools are those of .venv, so a commit is checked by the same versions as in CI.
repos:
  - repo: local
    hooks:
      - id: format
        name: make format
        entry: make format
        language: system
        types_or: [python, markdown]
        pass_filenames: false
      - id: lint
        name: make lint
        entry: make lint
        language: system
        files: \.(py|toml)$
        pass_filenames: false
