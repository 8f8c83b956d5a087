"""Causal signal processing: arrays in, arrays out."""

from lcspark.signals.distances import shapelet_distances
from lcspark.signals.wavelets import wavelet_bands, wavelet_lead_in

__all__ = ["shapelet_distances", "wavelet_bands", "wavelet_lead_in"]
