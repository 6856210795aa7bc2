"""The offline side: reading data, training, calibration, evaluation and the report."""
