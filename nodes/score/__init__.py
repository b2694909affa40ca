"""New rows through a saved model: scores, reasons and drift."""
