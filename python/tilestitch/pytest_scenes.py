"""Runs scenes written for simpler: `pytest -p tilestitch.pytest_scenes FOLDER --platform a2a3sim`."""

pytest_plugins = ["tilestitch_simpler.plugin"]
