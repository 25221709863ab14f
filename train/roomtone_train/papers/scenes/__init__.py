"""Liu et al., "Towards Speech Robustness for Acoustic Scene Classification", Interspeech 2020."""
