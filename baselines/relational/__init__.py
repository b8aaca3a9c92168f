"""What each part of the step for sequential tasks adds."""
