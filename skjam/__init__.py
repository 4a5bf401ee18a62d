"""Recognise jamming and radar emitters in IQ records."""
