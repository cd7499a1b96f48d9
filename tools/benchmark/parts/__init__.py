"""Each part has `measure`, which gives records for the JSON, and `report`, which makes tables of them."""
