"""NIST's preprocessing of handwritten characters (Costa, section 4.1)."""
