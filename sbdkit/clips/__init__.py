"""Cutting a video into clips: by encoding it again, or by copying its packets."""
