// Walks one axis with no divider: output o samples the input at (o * d + offset) / n.
module resize_axis (
    input               clock,
    input               restart,  // Go to output 0.
    input               advance,  // Go to the next output, or from the last one to 0.
    input               bilinear,
    input        [13:0] in_length, out_length,
    input        [11:0] n,
    input        [14:0] d,
    input signed [15:0] offset,
    output              ready, last,
    output       [13:0] lower, upper,
    output       [11:0] lower_weight, upper_weight
);
    reg        [13:0] position;
    reg signed [15:0] index;
    reg signed [17:0] part;  // The coordinate is index + part / n.

    wire signed [17:0] whole = {6'b0, n};

    function [13:0] clamped(input signed [15:0] value, input [13:0] length);
        clamped = value < 0 ? 14'd0 : value[14:0] >= length ? length - 14'd1 : value[13:0];
    endfunction

    assign ready = part >= 0 && part < whole;
    assign last = position == out_length - 14'd1;
    assign lower = clamped(index, in_length);
    assign upper = clamped(index + 16'sd1, in_length);
    assign upper_weight = bilinear ? part[11:0] : {11'b0, 2 * part >= whole};
    assign lower_weight = (bilinear ? n : 12'd1) - upper_weight;

    always @(posedge clock)
        if (restart || (advance && last)) begin
            position <= 0;
            index <= 0;
            part <= offset;
        end else if (advance) begin
            position <= position + 14'd1;
            part <= part + {3'b0, d};
        end else if (!ready) begin
            index <= part < 0 ? index - 16'sd1 : index + 16'sd1;
            part <= part < 0 ? part + whole : part - whole;
        end
endmodule
