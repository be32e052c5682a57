# SHIM
from context_harness.rank.ranker import Ranking as Ranking
from context_harness.rank.ranker import rank_files as rank_files
