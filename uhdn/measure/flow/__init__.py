"""Optical flow: RAFT-large (Teed and Deng, ECCV 2020) for inference only, and OpenCV's DIS."""
