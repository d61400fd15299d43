// TOSA 1.0's RESIZE of an int8 NHWC image, then a RESCALE. It reads one element per cycle from a
// synchronous memory, and gives the outputs in order. The parameters must be legal, and held.
module resize_unit (
    input                    clock,
    input                    start,
    input                    bilinear,
    input             [15:0] batches, channels,
    input             [13:0] in_height, in_width, out_height, out_width,
    input             [11:0] y_n, x_n,
    input             [14:0] y_d, x_d,
    input signed      [15:0] y_offset, x_offset,
    input signed      [31:0] multiplier,  // 1, with a shift of 0, gives the raw sum.
    input              [5:0] shift,
    output            [31:0] address,
    input              [7:0] element,
    output reg               valid,
    output signed     [31:0] result,
    output reg               done
);
    reg        [15:0] batch, channel;
    reg         [1:0] tap;  // Bit 1 chooses the upper row, and bit 0 the upper column.
    reg               running;
    // The tap whose element is arriving.
    reg        [23:0] weight;
    reg               arriving, is_first, is_fourth;
    reg signed [31:0] sum;

    wire        y_ready, x_ready, y_last, x_last;
    wire [13:0] y_lower, y_upper, x_lower, x_upper;
    wire [11:0] y_lower_weight, y_upper_weight, x_lower_weight, x_upper_weight;

    wire reading = running && y_ready && x_ready;
    wire ends_element = reading && tap == 3;
    wire ends_pixel = ends_element && channel == channels - 16'd1;
    wire ends_row = ends_pixel && x_last;
    wire ends_image = ends_row && y_last;

    resize_axis y (
        clock, start, ends_row, bilinear, in_height, out_height, y_n, y_d, y_offset,
        y_ready, y_last, y_lower, y_upper, y_lower_weight, y_upper_weight
    );
    resize_axis x (
        clock, start, ends_pixel, bilinear, in_width, out_width, x_n, x_d, x_offset,
        x_ready, x_last, x_lower, x_upper, x_lower_weight, x_upper_weight
    );

    wire [13:0] row = tap[1] ? y_upper : y_lower, column = tap[0] ? x_upper : x_lower;
    assign address = ((batch * in_height + row) * in_width + column) * channels + channel;

`ifdef PLANTED_BUG
    wire signed [8:0] value = element;
`else
    wire signed [8:0] value = $signed(element);
`endif
    // A blend stays in int8's range, so the scaled result needs no saturation.
    wire signed [63:0] half = (64'd1 << shift) >> 1;
    assign result = (sum * multiplier + half) >>> shift;

    always @(posedge clock) begin
        weight <= (tap[1] ? y_upper_weight : y_lower_weight)
            * (tap[0] ? x_upper_weight : x_lower_weight);
        {arriving, is_first, is_fourth} <= {reading, tap == 0, ends_element};
        if (arriving) sum <= (is_first ? 32'sd0 : sum) + value * $signed({1'b0, weight});
        valid <= is_fourth;
        done <= !running && !arriving;

        if (reading) tap <= tap + 2'd1;
        if (ends_element) channel <= ends_pixel ? 16'd0 : channel + 16'd1;
        if (ends_image) batch <= batch + 16'd1;
        if (ends_image && batch == batches - 16'd1) running <= 0;
        if (start) begin
            {batch, channel, tap, arriving, is_fourth, valid, done} <= 0;
            running <= 1;
        end
    end
endmodule
