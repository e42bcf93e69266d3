"""Timing pipelines, stage by stage, beside a yardstick."""
