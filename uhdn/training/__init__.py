"""Training the network: `train` for a whole run, `TripletDataset` for a loop of one's own."""

from uhdn.training.run import train
from uhdn.training.settings import TrainSettings
from uhdn.training.triplets import Triplet, TripletDataset

__all__ = ["TrainSettings", "Triplet", "TripletDataset", "train"]
