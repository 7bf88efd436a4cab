"""TensorFlow's rules, as the documentation of its raw ops states them. LiteRT's operators follow the same."""

from opconform.oracles import selection
from opconform.oracles.rules import Stance

STANCES = {
    selection.INDEX_NOT_NEGATIVE: Stance.REFUSE,  # GatherNd counts no index from the end.
}
