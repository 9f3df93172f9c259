"""The methods of Owens et al. (2021), Guo et al. (2020) and Dong et al. (2019), as published."""
