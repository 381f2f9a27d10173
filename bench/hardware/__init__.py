"""The GPU table, peaks, occupancy and waves: pure arithmetic."""
