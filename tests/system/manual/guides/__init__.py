"""A guide supplies what one page takes for granted, such as a board. test_pages.py loads every module here."""
