"""An analyst's questions: prediction, value of information, sensitivity."""
